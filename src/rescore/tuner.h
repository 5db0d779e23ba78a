// Fits the weights to lists with references.
//
// It descends on the errors that are expected when a hypothesis is drawn by its total. Totals are
// standardised, so their scale does not matter, and a fixed number of errors is charged for turning
// away from the start. So a few hundred utterances move the weights little, and thousands freely.
#pragma once

#include <optional>

#include "base/thread_pool.h"
#include "rescore/lists/hypothesis_list.h"
#include "rescore/weights.h"

namespace buna {

enum class Freedom {
  kList,         // the recogniser's score keeps its scale
  kLattice,      // the acoustic scale is free, and the models' weights add up to 1 at most
  kModelsAlone,  // as kLattice, but the models keep their weights
};

struct Tuned {
  Weights weights;  // to four digits
  // Of each fifth of the utterances under weights fitted to the rest. None for a single utterance.
  std::optional<ErrorCounts> cross_validated;
};

// `lists` are scored, and this mixes their scores. Those without a reference are passed over.
// `unit` is about what a full weight for a model would be.
Tuned tune_weights(Span<HypothesisList> lists, const Weights& start, double unit, Freedom freedom,
                   ThreadPool& pool);

}  // namespace buna
