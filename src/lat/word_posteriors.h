#pragma once

#include <cstdint>
#include <vector>

#include "lat/lattice.h"

namespace buna {

// For each of `words`, which are a path's, the probability of the paths that have this word in its
// place. A path's probability goes with exp(-cost / temperature). Places come from aligning the
// whole lattice to `words`, after Xu, Povey, Mangu and Zhu, 2011, and so need no times. The lattice
// is sorted. Time and memory are linear in its size.
std::vector<double> word_posteriors(const Lattice& lattice, const CostScales& scales,
                                    double temperature, Span<const int32_t> words);

}  // namespace buna
