#pragma once

#include <cstdint>
#include <vector>

#include "lat/lattice.h"

namespace buna {

// Arcs of a lattice, from its start to kEndState.
using Path = std::vector<const Arc*>;

// The cheapest path of each of the `count` cheapest word sequences of a sorted lattice, best first.
std::vector<Path> best_paths(const Lattice& lattice, const CostScales& scales, int count);

// Empty if the lattice has no states.
Path best_path(const Lattice& lattice, const CostScales& scales);

std::vector<int32_t> words_of(const Path& path);

// Adds a copy of `path`, which runs through `source`, as a new branch from that state of `target`.
void add_path(const Lattice& source, Span<const Arc* const> path, Lattice* target,
              int32_t state = 0);

}  // namespace buna
