// The named scores of a hypothesis. Its total, which is higher for a better one, is their sum under
// the factors that Weights gives. Search, tuning and output all go by this list.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace buna {

// Those that need no model. Costs are negated.
enum InputScore {
  kRecogniser,
  kRecogniserSum,  // what kRecogniser stands for, if it is a mean over the tokens
  kGraph,
  kOldLm,
  kLength,
  kMissingWords,
  kBoostedWords,
  kInputScoreCount
};

// Those of each model, as sums over the words that it reads. Logarithms are natural.
enum ModelScore {
  kKnownLogProb,  // of the words that it knows, and of the end
  kUnknownLogProb,
  kPrior,  // as kKnownLogProb, with no context
  kWordCount,
  kUnknownCount,
  kSpelling,  // of the unknown words; see SpellingModel
  kModelScoreCount
};

struct ScoreName {
  const char* name;
  bool always_shown;  // otherwise only where it counts
};

constexpr std::array<ScoreName, kInputScoreCount> kInputScoreNames = {{{"recogniser", true},
                                                                       {"recogniser_sum", false},
                                                                       {"graph", false},
                                                                       {"old_lm", false},
                                                                       {"length", false},
                                                                       {"missing_words", false},
                                                                       {"boost", false}}};
constexpr std::array<ScoreName, kModelScoreCount> kModelScoreNames = {{{"model", true},
                                                                       {"unknown_model", false},
                                                                       {"prior", true},
                                                                       {"words", true},
                                                                       {"unknown_words", true},
                                                                       {"spelling", false}}};

using ModelScores = std::array<double, kModelScoreCount>;
// The input's, and then each model's.
using Scores = std::vector<double>;

constexpr size_t first_score_of(size_t model) {
  return kInputScoreCount + model * kModelScoreCount;
}

// How many words a hypothesis lacks of the first choice's, beyond the few that may be insertions.
// Every word costs a model something, so one that stops early would gain by that alone.
inline double missing_words(double length, double first_length) {
  constexpr double kMostInsertions = 2;
  const double slack = std::min(kMostInsertions, std::floor(first_length / 2));
  return std::max(first_length - length - slack, 0.0);
}

// `factors` says how many scores there are.
template <typename Factors>
double weighted_sum(const Factors& factors, const double* scores) {
  double sum = 0;
  for (const double factor : factors) sum += factor * *scores++;
  return sum;
}

}  // namespace buna
