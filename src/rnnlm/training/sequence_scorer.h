#pragma once

#include <cstdint>

#include "nnet/sequence_executor.h"
#include "rnnlm/embedding.h"
#include "rnnlm/token_scores.h"
#include "text/sentences.h"

namespace buna {

// Scores sentences with a network that is being trained, where it lies; BatchScorer is for a
// finished model. Each starts from a fresh state, in a batch of similar length. Memory is bounded
// however long a sentence is, and however large the vocabulary. An end inside a sentence is read as
// the start of the next.
class SequenceScorer {
 public:
  // The first two must outlive this. The embedding has rows for the n-grams.
  SequenceScorer(SequenceExecutor& network, Embedding& embedding, InputNgrams ngrams, int32_t bos,
                 int32_t eos);

  // Throws Error if a score is not finite.
  TokenScores score(const Sentences& sentences, bool normalize);

 private:
  int32_t input_at(Span<const int32_t> sentence, int64_t step) const;
  void score_steps(const Sentences& sentences, Span<const int64_t> batch, int64_t first_step,
                   int steps, ConstView words, TokenScores* result);

  Device& device_;
  SequenceExecutor& network_;
  Embedding& embedding_;
  InputNgrams ngrams_;
  int32_t bos_, eos_;
  DeviceArray<int32_t> inputs_, rows_, targets_;
  DeviceArray<float> scores_, log_normalizers_;
  DeviceMatrix outputs_;
};

}  // namespace buna
