#pragma once

#include <cstdint>
#include <vector>

namespace buna {

// One entry for each token of some Sentences: sentence i's words and then its end, from index
// offsets[i] + i.
struct TokenScores {
  std::vector<float> scores;           // as the network gives them; nearly log-probabilities
  std::vector<float> log_normalizers;  // empty unless asked for

  double log_prob(int64_t token) const {
    return double{scores[token]} - (log_normalizers.empty() ? 0 : log_normalizers[token]);
  }
};

}  // namespace buna
