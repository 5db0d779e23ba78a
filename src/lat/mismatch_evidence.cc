#include "lat/mismatch_evidence.h"

#include <cmath>

#include "base/log.h"

namespace buna {
namespace {

// Graph costs include the old LM's, but a decoder may have backed off where that was cheaper.
constexpr double kSuspiciousCostRatio = 1.2;
// For each token: a factor of 20 in perplexity, which is more than lies between a good model and a
// unigram one.
constexpr double kSuspiciousCostGap = 3;

}  // namespace

MismatchEvidence& MismatchEvidence::operator+=(const MismatchEvidence& other) {
  sentences += other.sentences;
  words += other.words;
  unknown_words += other.unknown_words;
  graph_cost += other.graph_cost;
  old_lm_cost += other.old_lm_cost;
  rnnlm_cost += other.rnnlm_cost;
  return *this;
}

void MismatchEvidence::warn() const {
  const auto tokens = static_cast<double>(words + sentences);
  if (2 * unknown_words > words) {
    BUNA_WARN("The RNNLM knows only {} of the best paths' {} words; are they in the same case?",
              words - unknown_words, words);
  } else if (old_lm_cost > 0 && old_lm_cost > kSuspiciousCostRatio * graph_cost) {
    BUNA_WARN(
        "The old LM charges {:.0f} for the best paths, whose graph costs are only {:.0f}. "
        "Were they decoded with it, and is the word list the recogniser's words.txt?",
        old_lm_cost, graph_cost);
  } else if (std::abs(rnnlm_cost - old_lm_cost) > kSuspiciousCostGap * tokens) {
    BUNA_WARN(
        "A word of the best paths costs {:.1f} in the RNNLM and {:.1f} in the old LM, so one of "
        "them may be reading the wrong words. Is the word list the recogniser's words.txt?",
        rnnlm_cost / tokens, old_lm_cost / tokens);
  }
}

}  // namespace buna
