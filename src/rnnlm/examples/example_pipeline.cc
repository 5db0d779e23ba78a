#include "rnnlm/examples/example_pipeline.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/thread_pool.h"
#include "io/kaldi/table_writer.h"
#include "rnnlm/examples/chunk_packer.h"
#include "rnnlm/examples/example_sampler.h"
#include "text/corpora/weighted_text.h"

namespace buna {
namespace {

constexpr int kStages = 3;
// Enough tasks in a round that threads seldom wait for the last one.
constexpr int kBatchSizePerThread = 6;

// Works in rounds. In each, one task packs a batch of examples, one writes the batch packed two
// rounds ago, and the others sample an example each of the batch between those.
class Pipeline {
 public:
  Pipeline(const ExampleOptions& options, const std::optional<ExampleSampler>& sampler,
           const FileName& text, const std::string& wspecifier)
      : seed_(options.seed),
        sampler_(sampler),
        text_(text, options.vocab_size,
              {{options.bos_symbol, "<s>"}, {options.brk_symbol, "<brk>"}}),
        packer_(options),
        table_(wspecifier) {}

  void run(int threads, size_t batch_size) {
    ThreadPool pool(threads);
    std::vector<ExampleSampler::Scratch> scratch(pool.size());
    Batch packing, sampling, writing;
    do {
      std::swap(writing, sampling);
      std::swap(sampling, packing);
      const int64_t to_sample = sampler_ ? static_cast<int64_t>(sampling.examples.size()) : 0;
      pool.for_each(2 + to_sample, [&](int64_t task, int thread) {
        if (task == 0) return write(writing);
        if (task == 1) return pack(batch_size, &packing);
        Random random(mix(seed_, sampling.first_number + task - 2));
        sampler_->add_samples(&sampling.examples[task - 2], random, scratch[thread]);
      });
    } while (!sampling.examples.empty() || !packing.examples.empty());
    table_.close();
    BUNA_LOG("Packed {} sentences into {} minibatches", text_.count(), packed_);
  }

 private:
  struct Batch {
    int64_t first_number = 0;
    std::vector<Example> examples;
  };

  void pack(size_t batch_size, Batch* batch) {
    batch->first_number = packed_;
    size_t count = 0;
    for (; count < batch_size; ++count, ++packed_) {
      while (!packer_.full() && text_.next()) packer_.add_sentence(text_.words(), text_.weight());
      if (packer_.empty()) break;
      if (count == batch->examples.size()) batch->examples.emplace_back();
      packer_.pack(&batch->examples[count]);
    }
    batch->examples.resize(count);
  }

  void write(const Batch& batch) {
    int64_t number = batch.first_number;
    for (const Example& example : batch.examples) {
      table_.write(fmt::format("minibatch-{}", number++),
                   [&](KaldiWriter& writer) { example.write(writer); });
    }
  }

  int32_t seed_;
  const std::optional<ExampleSampler>& sampler_;
  WeightedTextReader text_;
  ChunkPacker packer_;
  TableWriter table_;
  int64_t packed_ = 0;
};

std::optional<ExampleSampler> make_sampler(const ExampleOptions& options,
                                           std::optional<SamplingLm> lm) {
  if (!lm || options.num_samples == 0) return std::nullopt;
  ExampleSampler sampler(options, std::move(*lm));
  if (options.num_samples > sampler.max_sample_size()) {
    BUNA_WARN("--num-samples={} exceeds the {} words that can be drawn; not sampling",
              options.num_samples, sampler.max_sample_size());
    return std::nullopt;
  }
  options.check_for_sampling();
  return sampler;
}

}  // namespace

void write_examples(ExampleOptions options, std::optional<SamplingLm> lm, const FileName& text,
                    const std::string& wspecifier, PipelineSize size) {
  if (lm && options.vocab_size <= 0) options.vocab_size = lm->vocab_size();
  if (lm && options.vocab_size < lm->vocab_size()) {
    fail("--vocab-size={} is less than the language model's, {}", options.vocab_size,
         lm->vocab_size());
  }
  options.check();
  const std::optional<ExampleSampler> sampler = make_sampler(options, std::move(lm));
  int batch_size = kBatchSizePerThread * size.threads;
  if (size.minibatches > 0) batch_size = std::clamp(size.minibatches / kStages, 1, batch_size);
  Pipeline(options, sampler, text, wspecifier).run(size.threads, batch_size);
}

}  // namespace buna
