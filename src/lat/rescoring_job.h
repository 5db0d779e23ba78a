// The work of rnnlm-rescore.
#pragma once

#include <cstdint>
#include <string>

#include "lat/rescorer.h"

namespace buna {

class Options;

// Names that are empty are not used.
struct RescoringJob {
  std::string model, backward_model, old_lm, words;
  std::string input, input_format = "lattice";
  std::string output, output_format = "lattice";
  int32_t nbest_size = 10;
  std::string recordings, reference;
  bool tune = false;

  RescoringWeights weights{0.6, 0.1, 0, 0.5};
  float unknown_penalty = 0;
  int32_t order = 5;
  SearchLimits limits{6, 100000};
  ScoringOptions scoring;

  void add_to(Options& options);
  // Refuses values that are out of range or do not go together, and adapts the defaults to the
  // options that were given.
  void finish(const Options& options);
};

// Returns the lines that report error rates and tuned weights. It is an Error if no utterance
// could be rescored.
std::string run_rescoring_job(const RescoringJob& job);

}  // namespace buna
