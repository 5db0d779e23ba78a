// Rescoring lattices that are in memory and spell their words, from any thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "capi/buna.h"
#include "capi/workers.h"
#include "lat/loaded_models.h"

namespace buna {

struct RescoredArcs {
  std::vector<buna_arc> arcs;
  std::vector<int32_t> origins, best_path;
  std::vector<std::string> words;  // by origin; `arcs` point into them
};

class LatticeRescorer {
 public:
  // `flags` are those of rnnlm-rescore's that a RescoringSetup has.
  LatticeRescorer(const std::string& path, const std::vector<std::string>& flags);

  RescoredArcs rescore(Span<const buna_arc> arcs) const;

 private:
  Utterance to_utterance(Span<const buna_arc> arcs) const;

  RescoringSetup setup_;
  LoadedModels loaded_;
  Workers<Rescorer> rescorers_;
};

}  // namespace buna
