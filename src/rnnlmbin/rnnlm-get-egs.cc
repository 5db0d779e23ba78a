#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "io/kaldi/kaldi_reader.h"
#include "io/options.h"
#include "ngram/sampling_lm_arpa.h"
#include "rnnlm/examples/example_pipeline.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Packs text into minibatches for rnnlm-train and rnnlm-compute-prob. Each line is a weight and
then word ids, such as `1.0 67 5689 21`. Given a language model, it also draws the words for
importance sampling.

Usage:   rnnlm-get-egs [options] TEXT EXAMPLES
         rnnlm-get-egs [options] SAMPLING_LM TEXT EXAMPLES
         rnnlm-get-egs [options] WORDS ARPA TEXT EXAMPLES
Example: rnnlm-get-egs --vocab-size=10003 dev.int ark:dev.egs
         rnnlm-get-egs sampling.lm train.int ark:- | rnnlm-train ...
)";

void run(Options& options) {
  options.behave_as_kaldi();
  ExampleOptions example_options;
  example_options.add_to(options);
  PipelineSize size{};
  std::optional<int32_t> threads;
  options.add("num-threads", &threads,
              "Threads to use: by default, and at most, the job's cores. 0 is the same as 1. The "
              "output is the same");
  options.add("num-threads-total", &size.minibatches,
              "If above 0, limits the minibatches held in memory at once");
  const std::vector<std::string> args = options.parse(kUsage, 2, 4);
  size.threads = threads.value_or(default_thread_count());
  if (size.threads < 0) fail("--num-threads={} must be at least 0", size.threads);
  size.threads = std::clamp(size.threads, 1, default_thread_count());

  std::optional<SamplingLm> lm;
  if (args.size() == 3) lm = read_kaldi_file(extended_name(args[0]), SamplingLm::read);
  if (args.size() == 4) {
    lm = read_sampling_arpa(extended_name(args[1]), Vocabulary::read(extended_name(args[0])));
  }
  write_examples(example_options, std::move(lm), extended_name(args[args.size() - 2]), args.back(),
                 size);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
