#pragma once

#include <cstdint>
#include <vector>

#include "nnet/network.h"
#include "text/sentences.h"

namespace buna {

// One entry for each token: sentence i's words and then its end, from index offsets[i] + i.
struct TokenScores {
  std::vector<float> scores;           // as the network gives them; nearly log-probabilities
  std::vector<float> log_normalizers;  // empty unless asked for

  double log_prob(int64_t token) const {
    return double{scores[token]} - (log_normalizers.empty() ? 0 : log_normalizers[token]);
  }
};

// Scores sentences, each from a fresh state, in batches of similar length. Its memory is bounded
// however long a sentence is, and however large the vocabulary.
class SentenceScorer {
 public:
  SentenceScorer(Network& network, int32_t bos, int32_t eos);

  // `words` is the whole embedding. Throws Error if a score is not finite.
  TokenScores score(const Sentences& sentences, ConstView words, bool normalize);

 private:
  void score_steps(const Sentences& sentences, Span<const int64_t> batch, int64_t first_step,
                   int steps, ConstView words, TokenScores* result);

  Device& device_;
  Network& network_;
  int32_t bos_, eos_;
  DeviceArray<int32_t> inputs_, rows_, targets_;
  DeviceArray<float> scores_, log_normalizers_;
  DeviceMatrix outputs_;
};

}  // namespace buna
