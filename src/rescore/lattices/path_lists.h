// A lattice's paths as a list, which can then be scored, tuned on and written as any other.
#pragma once

#include <string>
#include <vector>

#include "lat/paths.h"
#include "lat/rescorer.h"
#include "rescore/lists/hypothesis_list.h"

namespace buna {

std::string text_of(Span<const int32_t> words, const Utterance& utterance, const WordTable& labels);

// The paths run through a lattice of `utterance` whose costs are not folded.
HypothesisList list_of(Span<const Path> paths, const Utterance& utterance, const WordTable& labels);

// Adds `cost` for each of a hypothesis's missing_words() to its graph cost. `lattice` is a sorted
// n-best list: a tree, in which each has its own final arc.
void add_missing_costs(size_t first_length, double cost, Lattice* lattice);

// The best paths of a rescored lattice, under `weights` and under others far around them.
std::vector<Path> contenders(const Lattice& lattice, const RescoringWeights& weights);

// The errors of the path of `utterance`'s own lattice that is closest to `reference`.
ErrorCounts count_oracle_errors(const std::string& reference, const Utterance& utterance,
                                const WordTable& labels, const Comparison& comparison,
                                float acoustic_scale);

}  // namespace buna
