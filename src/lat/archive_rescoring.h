// The work of the two programs that have Kaldi's names. Labels are the RNNLM's word ids.
#pragma once

#include <cstdint>
#include <string>

#include "lat/search/beam_search.h"
#include "score/scoring_model.h"

namespace buna {

class Options;

struct ArchiveRescoring {
  KaldiModelFiles model;
  ScoringOptions scoring;
  int32_t order = 3;
  float lm_scale = 1;
  std::string rspecifier, wspecifier;

  // The options that both programs have.
  void add_to(Options& options);
  // Checks those, and takes the last four arguments: embedding, network, input and output.
  void finish(const Options& options, const std::vector<std::string>& args);
};

struct PrunedRescoring {
  std::string old_lm;
  bool use_const_arpa = false;
  float acoustic_scale = 0.1;
  SearchLimits limits{6, 100000};
};

struct RescoringCounts {
  int64_t succeeded = 0, failed = 0;
  int64_t unrescored = 0;  // those of the failed that have paths

  bool ok() const { return succeeded > 0 && unrescored == 0; }
};

// Adds lm_scale times the RNNLM's cost to the graph costs.
RescoringCounts add_rnnlm_to_archive(const ArchiveRescoring& job, const SearchLimits& limits);

// Adds lm_scale times the RNNLM's cost less the old LM's.
RescoringCounts interpolate_rnnlm_in_archive(const ArchiveRescoring& job,
                                             const PrunedRescoring& pruned);

}  // namespace buna
