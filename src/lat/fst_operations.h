// The graph algorithms that OpenFst does for us.
#pragma once

#include <cstdint>
#include <optional>

#include "lat/lattice.h"

namespace buna {

// As trim_and_sort(), but cycles are unrolled: every path that meets no state twice is kept, and
// some that go round as well. Returns false, and changes nothing, if that would add millions of
// arcs.
[[nodiscard]] bool unroll_and_sort(Lattice* lattice);

// A sorted lattice without epsilons that has one path for each word sequence of the sorted
// `lattice`: the one with the least graph / graph_divisor + acoustic. Only those two costs and the
// frames are kept. Returns nothing if that means looking at over `max_arcs` arcs.
std::optional<Lattice> determinized(const Lattice& lattice, float graph_divisor, int64_t max_arcs);

}  // namespace buna
