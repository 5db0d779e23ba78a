#pragma once

#include <vector>

#include "rescore/lists/hypothesis_list.h"

namespace buna {

// For each position, the probability that this hypothesis is the best of its list. `unit` is
// Calibration::unit_of_totals().
std::vector<double> posteriors_of(const Ranking& ranking, double unit);

// For each word of the hypothesis at `position`, as white space divides it: the summed posterior of
// the hypotheses that have this word in its place, whatever their case and punctuation.
std::vector<double> word_confidences(const HypothesisList& list, size_t position,
                                     Span<const double> posteriors);

}  // namespace buna
