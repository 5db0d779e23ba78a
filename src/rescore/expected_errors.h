#pragma once

#include <vector>

#include "rescore/lists/hypothesis_list.h"

namespace buna {

// The errors of some lists as a smooth function of the scores' factors.
class ExpectedErrors {
 public:
  // The lists have references, and their hypotheses `width` scores.
  ExpectedErrors(Span<const HypothesisList* const> lists, size_t width);

  // Of the totals under two sets of factors, within a typical list.
  double covariance(const Scores& first, const Scores& second) const;
  // Scaled so that the totals' variance is 1, unless it is 0.
  Scores standardised(Scores factors) const;
  // By each of the factors, which are standardised.
  Scores gradient(const Scores& factors) const;

 private:
  void measure_covariance(const std::vector<std::vector<double>>& centred_lists);

  size_t width_;
  std::vector<double> covariance_;
  // Of the lists in which the choice matters. Each list's scores have a mean of 0.
  std::vector<double> scores_, errors_;
  std::vector<size_t> ends_;  // in errors_
};

}  // namespace buna
