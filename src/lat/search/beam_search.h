// Composes a lattice with a language model, a layer of the lattice at a time.
//
// A state's layer is the length of the longest path to it, so no arc joins two states of a layer
// and the model answers for all of them in one batch. A token is a lattice state with a state of
// the model. Its promise is its cost so far, with the model's, plus the input's best cost from
// there to the end. Tokens that promise more than the best one waiting anywhere, plus the beam, are
// dropped before the model computes anything for them. Paths that reach a state with the same key
// share a token, which goes on with the model state of the cheapest.
#pragma once

#include <cstdint>
#include <limits>
#include <set>
#include <vector>

#include "lat/lattice.h"
#include "lat/search/search_model.h"

namespace buna {

struct SearchLimits {
  float beam = std::numeric_limits<float>::infinity();
  // Shared out among the layers, where the most promising arcs get it. It is exceeded only as far
  // as one complete path needs.
  int64_t max_arcs = std::numeric_limits<int32_t>::max();
  // Whether max_arcs is for each kWordsPerLimit words of a lattice whose best path has more, so
  // that a long one is searched as widely as a short one.
  bool grows_with_length = false;
};

constexpr int kWordsPerLimit = 30;

struct SearchPass {
  float Arc::*model_cost;    // where the model's costs go
  CostScales before, after;  // the cost of an arc without them, and with them
  SearchLimits limits;
  // If given, a word's infinite cost ends the path, and the word is added here.
  std::set<int32_t>* impossible_words = nullptr;
};

// `lattice` is sorted and has a path; so is the result, unless impossible words leave it no states.
Lattice beam_search(const Lattice& lattice, SearchModel& model, const SearchPass& pass);
// The same results for several, which go in step so that the model has larger batches.
std::vector<Lattice> beam_search(Span<const Lattice* const> lattices, SearchModel& model,
                                 const SearchPass& pass);

}  // namespace buna
