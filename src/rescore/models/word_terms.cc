#include "rescore/models/word_terms.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace buna {
namespace {

double log_of_mixture(double own, double arpa, double arpa_weight) {
  const double larger = std::max(own, arpa);
  return larger + std::log((1 - arpa_weight) * std::exp(own - larger) +
                           arpa_weight * std::exp(arpa - larger));
}

WordTerm mixed(const WordTerm& own, const WordTerm& arpa, double arpa_weight) {
  if (arpa_weight == 0) return own;
  if (arpa_weight == 1) return arpa;
  if (own.known == arpa.known) {
    return {static_cast<float>(log_of_mixture(own.log_prob, arpa.log_prob, arpa_weight)),
            static_cast<float>(log_of_mixture(own.prior, arpa.prior, arpa_weight)), own.known};
  }
  const WordTerm& knowing = own.known ? own : arpa;
  const auto log_share = static_cast<float>(std::log(own.known ? 1 - arpa_weight : arpa_weight));
  return {knowing.log_prob + log_share, knowing.prior + log_share, true};
}

}  // namespace

void add_word(const WordTerms& word, double arpa_weight, double* scores) {
  const WordTerm term = mixed(word.own, word.arpa, arpa_weight);
  scores[term.known ? kKnownLogProb : kUnknownLogProb] += term.log_prob;
  scores[kPrior] += term.known ? term.prior : 0;
  scores[kWordCount] += !word.is_end;
  scores[kUnknownCount] += !term.known;
  scores[kSpelling] += word.spelling;
}

// The log-likelihood is concave, so bisection finds where it stops rising.
double likeliest_arpa_weight(Span<const WordTerms> words) {
  std::vector<double> arpa_shares;  // of the two probabilities' sum
  for (const auto& [own, arpa, is_end, spelling] : words) {
    if (!own.known && !arpa.known) continue;
    arpa_shares.push_back(own.known != arpa.known
                              ? arpa.known
                              : 1 / (1 + std::exp(double{own.log_prob} - arpa.log_prob)));
  }
  int low = 2, high = 98;  // percent
  while (low < high) {
    const int middle = (low + high) / 2;
    const double weight = (middle + 0.5) / 100;
    double slope = 0;
    for (const double share : arpa_shares) {
      slope += (2 * share - 1) / (weight * share + (1 - weight) * (1 - share));
    }
    if (slope > 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low / 100.0;
}

}  // namespace buna
