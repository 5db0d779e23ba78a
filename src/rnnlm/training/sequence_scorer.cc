#include "rnnlm/training/sequence_scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace buna {
namespace {

constexpr int kBatchPositions = 4096;
// Longer sentences are taken in parts, so that many can still share a batch.
constexpr int64_t kMaxSteps = 64;

}  // namespace

SequenceScorer::SequenceScorer(SequenceExecutor& network, Embedding& embedding, InputNgrams ngrams,
                               int32_t bos, int32_t eos)
    : device_(network.device()),
      network_(network),
      embedding_(embedding),
      ngrams_(std::move(ngrams)),
      bos_(bos),
      eos_(eos),
      inputs_(device_),
      rows_(device_),
      targets_(device_),
      scores_(device_),
      log_normalizers_(device_),
      outputs_(device_) {}

TokenScores SequenceScorer::score(const Sentences& sentences, bool normalize) {
  const ConstView words = embedding_.all_words();
  TokenScores result;
  result.scores.resize(sentences.tokens());
  result.log_normalizers.resize(normalize ? sentences.tokens() : 0);
  const auto tokens = [&](int64_t i) { return static_cast<int64_t>(sentences[i].size()) + 1; };
  std::vector<int64_t> order(sentences.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return tokens(a) > tokens(b); });

  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    const int64_t longest = tokens(order[first]);
    const size_t room = kBatchPositions / std::min(longest, kMaxSteps);
    // Padding is less than half of a batch, so one very long sentence does not slow the others.
    while (end < order.size() && end - first < room && 2 * tokens(order[end]) > longest) ++end;
    for (int64_t step = 0; step < longest; step += kMaxSteps) {
      score_steps(sentences, {&order[first], end - first}, step,
                  static_cast<int>(std::min(kMaxSteps, longest - step)), words, &result);
    }
  }
  for (int64_t token = 0; token < sentences.tokens(); ++token) {
    if (!std::isfinite(result.log_prob(token))) fail("the model's scores are not finite");
  }
  return result;
}

int32_t SequenceScorer::input_at(Span<const int32_t> sentence, int64_t step) const {
  const auto earlier = [&] {
    const int64_t at = --step;
    const bool is_word =
        at >= 0 && at < static_cast<int64_t>(sentence.size()) && sentence[at] != eos_;
    return is_word ? sentence[at] : bos_;
  };
  return ngrams_.input_for(earlier(), embedding_.vocab_size(), earlier);
}

void SequenceScorer::score_steps(const Sentences& sentences, Span<const int64_t> batch,
                                 int64_t first_step, int steps, ConstView words,
                                 TokenScores* result) {
  std::vector<int32_t> inputs, rows, targets;
  std::vector<int64_t> tokens;  // where each row's score goes
  for (int64_t step = first_step; step < first_step + steps; ++step) {
    for (const int64_t index : batch) {
      const Span<const int32_t> sentence = sentences[index];
      const auto length = static_cast<int64_t>(sentence.size());
      if (step <= length) {
        rows.push_back(static_cast<int32_t>(inputs.size()));
        targets.push_back(step < length ? sentence[step] : eos_);
        tokens.push_back(sentences.offsets[index] + index + step);
      }
      inputs.push_back(input_at(sentence, step));
    }
  }
  inputs_.upload(inputs);
  rows_.upload(rows);
  targets_.upload(targets);

  const ForwardPass pass{{steps, static_cast<int>(batch.size())}, first_step > 0};
  embedding_.look_up(inputs_.data(), network_.begin(pass));
  const View outputs = outputs_.resize(static_cast<int>(rows.size()), words.cols);
  device_.combine(network_.forward(), rows_.data(), 1, 0, outputs);

  const auto fetch = [&](const DeviceArray<float>& from, std::vector<float>& to) {
    const std::vector<float> values = from.download();
    for (size_t i = 0; i < tokens.size(); ++i) to[tokens[i]] = values[i];
  };
  scores_.resize(rows.size());
  device_.run(TargetScores{outputs, words, targets_.data(), scores_.data()});
  fetch(scores_, result->scores);
  if (result->log_normalizers.empty()) return;

  log_normalizers_.resize(rows.size());
  OutputLayer op;
  op.outputs = outputs;
  op.words = words.row_range(1, words.rows - 1);
  op.log_normalizers = log_normalizers_.data();
  device_.run(op);
  fetch(log_normalizers_, result->log_normalizers);
}

}  // namespace buna
