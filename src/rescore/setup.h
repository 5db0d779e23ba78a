// Which models rescore, and how: the options that rnnlm-rescore and the C interface share.
#pragma once

#include <cstdint>
#include <string>

#include "lat/search/beam_search.h"
#include "rescore/models/model_set.h"
#include "rescore/weights.h"

namespace buna {

struct RescoringSetup {
  ModelNames names;
  GivenWeights weights;
  ScoringOptions scoring;

  // All but the device's.
  void add_to(Options& options);
  // Refuses values that are out of range or do not go together.
  void finish(const Options& options);
};

// Names that are empty are not used.
struct LatticeSetup {
  std::string old_lm, words;
  int32_t order = 5;
  SearchLimits limits{6, 100000};

  void add_to(Options& options);
  void finish(const Options& options);
};

// The given weights over the defaults for lattices.
Weights lattice_weights(const GivenWeights& given);

}  // namespace buna
