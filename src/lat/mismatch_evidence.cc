#include "lat/mismatch_evidence.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/log.h"

namespace buna {
namespace {

// Graph costs include the old LM's, but a decoder may have backed off where that was cheaper.
constexpr double kSuspiciousCostRatio = 1.2;
// For each token: a factor of 20 in perplexity, which is more than lies between a good model and a
// unigram one.
constexpr double kSuspiciousCostGap = 3;

// Fewer may all be rare words by chance.
constexpr int64_t kConclusiveWords = 50;

double per_token(const MismatchEvidence& evidence, double cost) {
  return cost / static_cast<double>(evidence.words + evidence.sentences);
}

bool old_lm_exceeds_graph(const MismatchEvidence& evidence) {
  return evidence.old_lm_cost > std::max(0.0, kSuspiciousCostRatio * evidence.graph_cost);
}

bool models_disagree(const MismatchEvidence& evidence) {
  return per_token(evidence, std::abs(evidence.rnnlm_cost - evidence.old_lm_cost)) >
         kSuspiciousCostGap;
}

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
  if (2 * unknown_words > words) {
    BUNA_WARN("The RNNLM knows only {} of the best paths' {} words; are they in the same case?",
              words - unknown_words, words);
  } else if (old_lm_exceeds_graph(*this)) {
    BUNA_WARN(
        "The old LM charges {:.0f} for the best paths, whose graph costs are only {:.0f}. "
        "Were they decoded with it, and is the word list the recogniser's words.txt?",
        old_lm_cost, graph_cost);
  } else if (models_disagree(*this)) {
    BUNA_WARN(
        "A word of the best paths costs {:.1f} in the RNNLM and {:.1f} in the old LM, so one of "
        "them may be reading the wrong words. Is the word list the recogniser's words.txt?",
        per_token(*this, rnnlm_cost), per_token(*this, old_lm_cost));
  }
}

void MismatchEvidence::refuse_wrong_word_list(int32_t word_count, bool list_was_given) const {
  const bool doubted = old_lm_exceeds_graph(*this) || (!list_was_given && models_disagree(*this));
  if (words < kConclusiveWords || !doubted) return;
  const double perplexity = std::exp(per_token(*this, rnnlm_cost));
  if (perplexity <= word_count) return;
  fail(
      "the best paths are nonsense to the RNNLM, with a perplexity of {:.0f} among {} words; give "
      "the recogniser's words.txt as --words",
      perplexity, word_count);
}

}  // namespace buna
