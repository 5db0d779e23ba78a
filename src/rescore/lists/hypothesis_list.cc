#include "rescore/lists/hypothesis_list.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "io/fields.h"

namespace buna {

Hypothesis Hypothesis::scored(std::string text, double score) {
  Hypothesis hypothesis{std::move(text), Scores(kInputScoreCount)};
  hypothesis.scores[kRecogniser] = score;
  return hypothesis;
}

const Hypothesis& HypothesisList::first_choice() const {
  return *std::max_element(hypotheses.begin(), hypotheses.end(), [](const auto& a, const auto& b) {
    return a.scores[kRecogniser] < b.scores[kRecogniser];
  });
}

const Hypothesis& HypothesisList::closest_to_reference() const {
  return *std::min_element(hypotheses.begin(), hypotheses.end(), [](const auto& a, const auto& b) {
    return a.errors.errors() < b.errors.errors();
  });
}

void HypothesisList::mix_scores(double arpa_weight) {
  for (Hypothesis& hypothesis : hypotheses) {
    if (hypothesis.words.empty()) continue;
    double* scores = &hypothesis.scores[first_score_of(0)];
    std::fill_n(scores, kModelScoreCount, 0);
    for (const WordTerms& word : hypothesis.words) add_word(word, arpa_weight, scores);
  }
}

void HypothesisList::compare_with(const Transcripts& references, const Comparison& comparison) {
  const std::string* text = references.find(key);
  if (!text) return;
  WordTable units;
  const std::vector<int32_t> reference = comparison.units_of(*text, &units);
  reference_length = reference.size();
  for (Hypothesis& hypothesis : hypotheses) {
    hypothesis.errors = count_errors(reference, comparison.units_of(hypothesis.text, &units));
  }
}

void extend_context(std::string text, std::vector<std::string>* context) {
  // Some 2,000 words. Half goes at once, so that a scorer can mostly go on from what it has read.
  constexpr size_t kMostBytes = 12'000;
  context->push_back(std::move(text));
  size_t bytes = 0;
  for (const std::string& one : *context) bytes += one.size() + 1;
  if (bytes <= kMostBytes) return;
  auto kept = context->begin();
  for (; bytes > kMostBytes / 2 && kept + 1 != context->end(); ++kept) bytes -= kept->size() + 1;
  context->erase(context->begin(), kept);
}

Ranking::Ranking(const HypothesisList& list, const Scores& factors)
    : order(list.hypotheses.size()) {
  for (const Hypothesis& hypothesis : list.hypotheses) {
    const double total = weighted_sum(factors, hypothesis.scores.data());
    if (!std::isfinite(total)) {
      fail("the scores of the utterance {} are too large to add up", in_quotes(list.key));
    }
    totals.push_back(hypothesis.ruled_out ? -HUGE_VAL : total);
  }
  std::iota(order.begin(), order.end(), 0);
  const auto merit = [&](size_t i) {
    return std::pair(totals[i], list.hypotheses[i].scores[kRecogniser]);
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return merit(a) > merit(b); });
}

ErrorCounts Ranking::errors(const HypothesisList& list) const {
  if (order.empty()) return {*list.reference_length, 0, *list.reference_length, 0};
  return list.hypotheses[order[0]].errors;
}

}  // namespace buna
