#include "fit/batch_stream.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "parallel/ranks.h"
#include "text/words/unigram.h"

namespace buna {
namespace {

constexpr int kMaxSteps = 128;
// How often a word that occurs once is given as the unknown word.
constexpr double kUnknownShare = 0.25;

// Flatter than the unigram, since the model's errors on rare words matter too. The symbols that
// are never targets are sampled as well, which keeps their scores down.
std::vector<float> sampling_weights(const std::vector<double>& counts) {
  std::vector<float> weights(counts.size());
  for (size_t word = 1; word < counts.size(); ++word) {
    weights[word] = static_cast<float>(std::pow(std::max(counts[word], 0.5), 0.75));
  }
  return weights;
}

std::vector<float> log_unigram(const Vocabulary& vocabulary, const std::vector<double>& counts) {
  const std::vector<double> probs = unigram_probs(vocabulary, counts);
  std::vector<float> logs(probs.size());
  std::transform(probs.begin(), probs.end(), logs.begin(), [](double p) { return std::log(p); });
  return logs;
}

uint64_t window_seed(uint64_t seed, StreamPosition position) {
  return mix(mix(seed, position.epoch), position.window);
}

}  // namespace

std::vector<double> streamed_counts(const Corpus& corpus) {
  std::vector<double> counts = corpus.weighted_counts();
  for (int32_t word = 0; word < corpus.vocabulary().size(); ++word) {
    if (!corpus.is_singleton(word)) continue;
    const double moved = kUnknownShare * corpus.weighted_counts()[word];
    counts[word] -= moved;
    counts[corpus.vocabulary().unk()] += moved;
  }
  return counts;
}

BatchStream::BatchStream(const Corpus& corpus, const SparseMatrix& word_features,
                         const InputNgrams& ngrams, const StreamOptions& options,
                         StreamPosition start)
    : BatchStream(corpus, streamed_counts(corpus), word_features, ngrams, options, start) {}

BatchStream::BatchStream(const Corpus& corpus, const std::vector<double>& counts,
                         const SparseMatrix& word_features, const InputNgrams& ngrams,
                         const StreamOptions& options, StreamPosition start)
    : corpus_(corpus),
      ngrams_{ngrams.order, 0, ngrams.keys},
      options_(options),
      position_(start),
      log_unigram_(log_unigram(corpus.vocabulary(), counts)),
      sampler_(sampling_weights(counts)),
      builder_(corpus.vocabulary().size(), &word_features, EmbeddingGradient::kActiveRows) {
  load_window();
}

void BatchStream::next(StreamedBatch* batch) {
  while (position_.batch >= static_cast<int64_t>(batches_.size())) {
    position_.batch = 0;
    position_.window = (position_.window + 1) % corpus_.window_count();
    if (position_.window == 0) ++position_.epoch;
    load_window();
  }
  const Span<const Piece> pieces = batches_[position_.batch];
  fill_example(pieces);
  batch->unigram_log_prob = 0;
  for (size_t p = 0; p < example_.output_words.size(); ++p) {
    batch->unigram_log_prob += example_.output_weights[p] * log_unigram_[example_.output_words[p]];
  }
  Random random(mix(window_seed(options_.seed, position_), position_.batch));
  sample(random);
  const Share own = share_of(example_.num_chunks, options_.part, options_.parts);
  batch->idle = own.count == 0;
  builder_.build_part(example_, batch->idle ? 0 : own.first, std::max(own.count, 1),
                      &batch->minibatch);
  batch->tokens = 0;
  for (const Piece& piece : pieces) batch->tokens += piece.length;
  ++position_.batch;
  batch->next = position_;
}

void BatchStream::seek(StreamPosition position) {
  const bool loaded = position.same_window(position_);
  position_ = position;
  if (!loaded) load_window();
}

void BatchStream::load_window() {
  if (position_.window >= corpus_.window_count()) {
    fail("the checkpoint is damaged: it stands at window {} of a text that has {}",
         position_.window + 1, corpus_.window_count());
  }
  corpus_.read_window(options_.seed, position_.epoch, position_.window, &window_);
  if (options_.reverse) window_.reverse();
  Random random(window_seed(options_.seed, position_));
  for (int32_t& word : window_.ids) {
    if (corpus_.is_singleton(word) && random.uniform() < kUnknownShare) {
      word = corpus_.vocabulary().unk();
    }
  }

  const int64_t max_steps = std::min(kMaxSteps, options_.positions);
  pieces_.clear();
  for (int64_t sentence = 0; sentence < window_.size(); ++sentence) {
    const auto targets = static_cast<int64_t>(window_[sentence].size()) + 1;
    const int64_t count = (targets + max_steps - 1) / max_steps;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t first = targets * i / count;
      pieces_.push_back({sentence, first, static_cast<int>(targets * (i + 1) / count - first)});
    }
  }
  random.shuffle(pieces_);
  std::stable_sort(pieces_.begin(), pieces_.end(),
                   [](const Piece& a, const Piece& b) { return a.length > b.length; });
  batches_.clear();
  for (size_t first = 0; first < pieces_.size(); first += batches_.back().size()) {
    const size_t room = options_.positions / pieces_[first].length;
    batches_.emplace_back(&pieces_[first], std::min(room, pieces_.size() - first));
  }
  random.shuffle(batches_);
}

void BatchStream::fill_example(Span<const Piece> pieces) {
  const Vocabulary& vocabulary = corpus_.vocabulary();
  example_.vocab_size = vocabulary.size();
  example_.num_chunks = static_cast<int>(pieces.size());
  example_.chunk_length = pieces[0].length;
  const size_t positions = pieces.size() * example_.chunk_length;
  example_.input_words.assign(positions, vocabulary.bos());
  example_.output_words.assign(positions, vocabulary.eos());
  example_.output_weights.assign(positions, 0);
  for (size_t n = 0; n < pieces.size(); ++n) {
    const Span<const int32_t> words = window_[pieces[n].sentence];
    for (int t = 0; t < pieces[n].length; ++t) {
      const size_t position = t * pieces.size() + n, target = pieces[n].first + t;
      int step = t + 1;
      const auto earlier = [&] {
        if (--step <= 0) return pieces[n].first > 0 ? vocabulary.brk() : vocabulary.bos();
        const int32_t word = words[pieces[n].first + step - 1];
        return word == vocabulary.eos() ? vocabulary.bos() : word;
      };
      example_.input_words[position] = ngrams_.input_for(earlier(), vocabulary.size(), earlier);
      if (target < words.size()) example_.output_words[position] = words[target];
      example_.output_weights[position] = 1;
    }
  }
}

// An example without a sample makes every word active, but no n-gram.
void BatchStream::take_all_words() {
  if (ngrams_.size() == 0) return;
  example_.num_samples = example_.vocab_size - 1;
  example_.sample_group_size = example_.chunk_length;
  example_.sampled_words.resize(example_.num_samples);
  std::iota(example_.sampled_words.begin(), example_.sampled_words.end(), 1);
  example_.sample_inv_probs.assign(example_.num_samples, 1);
  for (int32_t& word : example_.output_words) --word;
}

// One sample serves the whole minibatch, so the output layer is a single product.
void BatchStream::sample(Random& random) {
  example_.sampled_words.clear();
  example_.sample_inv_probs.clear();
  if (options_.samples == 0) return take_all_words();
  // Every rank goes through the whole minibatch here, so this must be quicker than a sort.
  int64_t size = options_.samples;
  is_target_.resize(example_.vocab_size);
  for (const int32_t word : example_.output_words) size += 1 - std::exchange(is_target_[word], 1);
  for (const int32_t word : example_.output_words) is_target_[word] = 0;
  if (size >= sampler_.max_sample_size()) return take_all_words();
  example_.num_samples = static_cast<int>(size);
  example_.sample_group_size = example_.chunk_length;
  const Sample& drawn =
      sampler_.draw(example_.output_words, example_.num_samples, random, scratch_);
  example_.output_words = drawn.required_indexes;
  example_.sampled_words = drawn.words;
  example_.sample_inv_probs = drawn.inv_probs;
}

}  // namespace buna
