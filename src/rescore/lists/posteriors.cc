#include "rescore/lists/posteriors.h"

#include <algorithm>
#include <cmath>

#include "rescore/confidence.h"

namespace buna {

std::vector<double> posteriors_of(const Ranking& ranking, double temperature) {
  std::vector<double> posteriors;
  double sum = 0;
  for (const double total : ranking.totals) {
    sum +=
        posteriors.emplace_back(std::exp((total - ranking.totals[ranking.order[0]]) / temperature));
  }
  for (double& posterior : posteriors) posterior /= sum;
  return posteriors;
}

std::vector<double> word_posteriors(const HypothesisList& list, const Ranking& ranking,
                                    double temperature) {
  const std::vector<double> posteriors = posteriors_of(ranking, temperature);
  std::vector<double> sums;
  for (const size_t i : ranking.order) {
    const std::vector<bool> shared =
        shared_words(list.hypotheses[ranking.order[0]].text, list.hypotheses[i].text, {});
    sums.resize(shared.size());
    for (size_t word = 0; word < sums.size(); ++word) {
      if (shared[word]) sums[word] = std::min(sums[word] + posteriors[i], 1.0);
    }
  }
  return sums;
}

}  // namespace buna
