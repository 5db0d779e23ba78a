// Chooses the weights that make the fewest word errors.
#pragma once

#include <cstdint>
#include <vector>

#include "base/thread_pool.h"
#include "lat/rescorer.h"

namespace buna {

// What the weights multiply, summed along a path.
struct Hypothesis {
  float graph = 0, rnnlm_change = 0, acoustic = 0, words = 0;
  int32_t errors = 0;
};

// The best paths of a rescored lattice, under `weights` and under others around them.
std::vector<Hypothesis> list_hypotheses(const Lattice& lattice, Span<const int32_t> reference,
                                        const RescoringWeights& weights);

// Tries a grid of RNNLM weights, and of acoustic scales and word penalties around `start`. The
// errors of a small set are ragged, so a point is judged by a mean over itself and its neighbours.
// Weights have three digits at most, so that they print exactly.
RescoringWeights tune_weights(const std::vector<std::vector<Hypothesis>>& utterances,
                              const RescoringWeights& start, bool keep_rnnlm_weight,
                              ThreadPool& pool);

}  // namespace buna
