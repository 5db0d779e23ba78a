#pragma once

#include <string>
#include <vector>

#include "rescore/lists/calibration.h"
#include "rescore/models/model_set.h"

namespace buna {

// `key text`, with the best hypothesis as it was spelt, in single spaces. A key with white space is
// an Error.
std::string text_line(const HypothesisList& list, const Ranking& ranking);

// The input's object with the best hypothesis first, each with its total, confidence and scores.
// `costs` says that the input's scores were negated. The posteriors of the best one's words come
// from the list, unless they are given.
std::string json_line(const HypothesisList& list, const Calibration& calibration,
                      const ModelSet& models, bool costs,
                      const std::vector<double>* of_words = nullptr);

// The answer to a list that has an error.
std::string error_line(const HypothesisList& list);

}  // namespace buna
