// Rescoring lattices that are in memory and spell their words, from any thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "capi/buna.h"
#include "capi/workers.h"
#include "rescore/lattices/lattice_models.h"

namespace buna {

struct RescoredArcs {
  std::vector<buna_arc> arcs;
  std::vector<int32_t> origins, best_path;
  std::vector<std::string> words;  // by origin; `arcs` point into them
};

class LatticeRescorer {
 public:
  // `flags` are those of rnnlm-rescore's for its models, weights and search.
  LatticeRescorer(const std::string& path, const std::vector<std::string>& flags);

  RescoredArcs rescore(Span<const buna_arc> arcs) const;

 private:
  struct Setup {
    Setup(const std::string& path, const std::vector<std::string>& list);

    RescoringSetup models;
    LatticeSetup lattices;
  };

  Utterance to_utterance(Span<const buna_arc> arcs) const;

  const Setup setup_;
  const Weights weights_;
  const LatticeModels models_;
  Workers<LatticeSearch> searches_;
};

}  // namespace buna
