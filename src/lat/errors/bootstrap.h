#pragma once

#include "base/span.h"
#include "lat/errors/alignment.h"

namespace buna {

// The second system's error rate less the first's, in points of a percent.
struct Difference {
  double points, low, high;  // as measured, and the middle 95% of the resamples
  double p_value;            // two-sided

  bool is_real() const { return p_value < 0.05; }
};

// Bisani and Ney's test: the utterances, of which there are some, are drawn again with replacement,
// the same ones for both systems. Equal input gives equal results.
Difference paired_bootstrap(Span<const ErrorCounts> first, Span<const ErrorCounts> second);

}  // namespace buna
