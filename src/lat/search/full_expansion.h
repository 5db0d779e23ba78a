#pragma once

#include <cstdint>
#include <optional>

#include "lat/lattice.h"
#include "lat/search/network_model.h"

namespace buna {

// How many arcs a history counts for in a limit on work.
constexpr int kArcsPerHistory = 10;

// Sets forward_lm on every path of a sorted lattice, as Kaldi's unpruned program does: breadth
// first, by rising word, and the first history to reach a key stands for it in the whole lattice.
// That choice needs no scores, so the model answers for all arcs in one batch.
//
// Returns nothing, before any work by the network, if that takes more than `max_arcs` arcs, or
// histories that count for more.
std::optional<Lattice> expand_fully(const Lattice& lattice, NetworkModel& model, int64_t max_arcs);

}  // namespace buna
