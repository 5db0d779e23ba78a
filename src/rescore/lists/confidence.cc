#include "rescore/lists/confidence.h"

#include <algorithm>
#include <cmath>

#include "text/unicode.h"

namespace buna {
namespace {

// In units. It gives the closest hypotheses of LibriSpeech's dev lists the highest likelihood.
constexpr double kTemperature = 4;

}  // namespace

std::vector<double> posteriors_of(const Ranking& ranking, double unit) {
  std::vector<double> posteriors;
  double sum = 0;
  for (const double total : ranking.totals) {
    sum += posteriors.emplace_back(
        std::exp((total - ranking.totals[ranking.order[0]]) / (kTemperature * unit)));
  }
  for (double& posterior : posteriors) posterior /= sum;
  return posteriors;
}

std::vector<double> word_confidences(const HypothesisList& list, size_t position,
                                     Span<const double> posteriors) {
  const Comparison comparison;
  WordTable table;
  std::vector<int32_t> units;
  std::vector<size_t> word_ends;  // in units
  std::string_view rest = list.hypotheses[position].text;
  for (std::string_view word; !(word = take_word(&rest)).empty();) {
    for (const int32_t unit : comparison.units_of(word, &table)) units.push_back(unit);
    word_ends.push_back(units.size());
  }
  std::vector<double> support(units.size());
  for (size_t i = 0; i < posteriors.size(); ++i) {
    size_t unit = 0;
    for (const Edit edit : align(units, comparison.units_of(list.hypotheses[i].text, &table))) {
      if (edit == Edit::kMatch) support[unit] += posteriors[i];
      unit += edit != Edit::kInsertion;
    }
  }
  std::vector<double> confidences(word_ends.size(), 1);
  for (size_t word = 0, unit = 0; word < word_ends.size(); ++word) {
    while (unit < word_ends[word]) confidences[word] = std::min(confidences[word], support[unit++]);
  }
  return confidences;
}

}  // namespace buna
