#pragma once

#include <string>

#include "rescore/lists/calibration.h"
#include "rescore/models/model_set.h"

namespace buna {

// `key text`, with the best hypothesis as it was spelt, in single spaces. A key with white space is
// an Error.
std::string text_line(const HypothesisList& list, const Ranking& ranking);

// The input's object with the best hypothesis first, each with its total, confidence and scores.
// `costs` says that the input's scores were negated.
std::string json_line(const HypothesisList& list, const Calibration& calibration,
                      const ModelSet& models, bool costs);

}  // namespace buna
