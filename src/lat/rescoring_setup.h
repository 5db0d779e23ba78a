// Which models rescore, and how: the options that rnnlm-rescore and the C interface share.
#pragma once

#include <cstdint>
#include <string>

#include "lat/rescorer.h"

namespace buna {

class Options;

// Names that are empty are not used.
struct RescoringSetup {
  std::string model, backward_model, old_lm, words;
  RescoringWeights weights{0.6, 0.1, 0, 0.5};
  float unknown_penalty = 0;
  int32_t order = 5;
  SearchLimits limits{6, 100000};
  ScoringOptions scoring;

  void add_to(Options& options);
  // Refuses values that are out of range or do not go together.
  void finish(const Options& options);
};

}  // namespace buna
