#pragma once

#include <vector>

#include "rescore/lists/hypothesis_list.h"

namespace buna {

// For each position, the probability that this hypothesis is the best of its list.
std::vector<double> posteriors_of(const Ranking& ranking, double temperature);

// For each word of the best hypothesis, as white space divides it: the summed posterior of the
// hypotheses that have this word in its place, whatever their case and punctuation.
std::vector<double> word_posteriors(const HypothesisList& list, const Ranking& ranking,
                                    double temperature);

}  // namespace buna
