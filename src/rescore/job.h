// The work of rnnlm-rescore.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lat/errors/transcripts.h"
#include "rescore/lists/score_direction.h"
#include "rescore/setup.h"

namespace buna {

// Names that are empty are not used.
struct RescoringJob {
  // On LibriSpeech's dev lists, it changes under 1% of the choices, and not the error rate.
  static constexpr double kShortlistBeam = 10;

  RescoringSetup setup;
  LatticeSetup lattices;
  std::string input, input_format = "lattice";
  std::string output, output_format;
  ScoreDirection scores;
  int32_t nbest_size = 10;
  double frame_shift = 0.01;
  std::string recordings, reference, write_config, report;
  std::string command;  // for the report
  Comparison comparison;
  std::optional<double> first_pass_scale, shortlist_beam;
  bool tune = false;

  void add_to(Options& options);
  // Refuses values that are out of range or do not go together, and adapts the defaults to the
  // options that were given.
  void finish(const Options& options);
  // As opposed to lattices and Kaldi's n-best lists, which are searched.
  bool reads_lists() const;
};

// These return the lines that report error rates and tuned weights.
std::string rescore_lists(const RescoringJob& job);
std::string rescore_lattices(const RescoringJob& job);

}  // namespace buna
