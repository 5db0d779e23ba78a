// The named scores of a hypothesis. Its total, which is higher for a better one, is their sum under
// the factors that Weights gives. Search, tuning and output all go by this list.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace buna {

// Those that come with the input. Costs are negated.
enum InputScore { kRecogniser, kGraph, kOldLm, kLength, kInputScoreCount };

// Those of each model, as sums over the words that it reads. Logarithms are natural.
enum ModelScore {
  kKnownLogProb,  // of the words that it knows, and of the end
  kUnknownLogProb,
  kPrior,  // as kKnownLogProb, with no context
  kWordCount,
  kUnknownCount,
  kModelScoreCount
};

struct ScoreName {
  const char* name;
  bool always_shown;  // otherwise only where it counts
};

constexpr std::array<ScoreName, kInputScoreCount> kInputScoreNames = {
    {{"recogniser", true}, {"graph", false}, {"old_lm", false}, {"length", false}}};
constexpr std::array<ScoreName, kModelScoreCount> kModelScoreNames = {{{"model", true},
                                                                       {"unknown_model", false},
                                                                       {"prior", true},
                                                                       {"words", true},
                                                                       {"unknown_words", true}}};

using ModelScores = std::array<double, kModelScoreCount>;
// The input's, and then each model's.
using Scores = std::vector<double>;

constexpr size_t first_score_of(size_t model) {
  return kInputScoreCount + model * kModelScoreCount;
}

// `factors` says how many scores there are.
template <typename Factors>
double weighted_sum(const Factors& factors, const double* scores) {
  double sum = 0;
  for (const double factor : factors) sum += factor * *scores++;
  return sum;
}

}  // namespace buna
