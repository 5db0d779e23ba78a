#pragma once

#include <cstdint>

#include "nnet/sequence_executor.h"
#include "rnnlm/token_scores.h"
#include "text/sentences.h"

namespace buna {

// Scores sentences with a network that is being trained, where it lies; BatchScorer is for a
// finished model. Each starts from a fresh state, in a batch of similar length. Memory is bounded
// however long a sentence is, and however large the vocabulary.
class SequenceScorer {
 public:
  SequenceScorer(SequenceExecutor& network, int32_t bos, int32_t eos);

  // `words` is the whole embedding. Throws Error if a score is not finite.
  TokenScores score(const Sentences& sentences, ConstView words, bool normalize);

 private:
  void score_steps(const Sentences& sentences, Span<const int64_t> batch, int64_t first_step,
                   int steps, ConstView words, TokenScores* result);

  Device& device_;
  SequenceExecutor& network_;
  int32_t bos_, eos_;
  DeviceArray<int32_t> inputs_, rows_, targets_;
  DeviceArray<float> scores_, log_normalizers_;
  DeviceMatrix outputs_;
};

}  // namespace buna
