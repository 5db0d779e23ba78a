#pragma once

#include <cstdint>

#include "lat/errors/alignment.h"
#include "lat/lattice.h"

namespace buna {

// The errors of a sorted lattice's closest path. Its words are those of `reference` plus one, which
// leaves 0 for epsilon. A lattice without states stands for no words.
//
// So that time grows only with the arcs, a state is aligned within 64 words of where the cheapest
// path's own alignment puts it.
ErrorCounts count_oracle_errors(Span<const int32_t> reference, const Lattice& lattice,
                                const CostScales& scales);

}  // namespace buna
