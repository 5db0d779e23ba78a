// The work of rnnlm-rescore.
#pragma once

#include <cstdint>
#include <string>

#include "lat/rescoring_setup.h"

namespace buna {

// Names that are empty are not used.
struct RescoringJob {
  RescoringSetup setup;
  std::string input, input_format = "lattice";
  std::string output, output_format = "lattice";
  int32_t nbest_size = 10;
  std::string recordings, reference;
  bool tune = false;

  void add_to(Options& options);
  // Refuses values that are out of range or do not go together, and adapts the defaults to the
  // options that were given.
  void finish(const Options& options);
};

// Returns the lines that report error rates and tuned weights. It is an Error if no utterance
// could be rescored.
std::string run_rescoring_job(const RescoringJob& job);

}  // namespace buna
