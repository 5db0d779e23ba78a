// Default weights for lists, from the lists themselves. docs/lists.md gives the rule.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "rescore/lists/hypothesis_list.h"
#include "rescore/models/model_set.h"
#include "rescore/weights.h"

namespace buna {

// No more are looked at. They cannot be shortlisted, so a pretrained model gets fewer.
inline size_t calibration_lists(const ModelSet& models) {
  return models.has_pretrained() ? 200 : 1000;
}

struct Calibration {
  Weights weights;
  // How much of the recogniser's score is worth one unit of a model's judgement.
  double unit = 1;
  // For each model: how much better than its own prior it predicts the surest choices, in nats a
  // word; and the share of a full weight that it gets for that.
  std::vector<double> gains{}, trusts{};

  // The same for totals, in which the recogniser's score may have been scaled or left out.
  double unit_of_totals() const {
    const double scaled = std::max(unit * weights.acoustic_scale, weights.all_models());
    return scaled > 0 ? scaled : 1;
  }
  // What totals are divided by to give posteriors. The default makes the closest hypotheses of
  // LibriSpeech's dev lists most likely.
  double temperature() const {
    constexpr double kUnits = 4;
    return weights.confidence_temperature > 0 ? weights.confidence_temperature
                                              : kUnits * unit_of_totals();
  }
};

// `lists` are scored, and this mixes their scores. A given weight replaces only its own default.
// `pretrained` is as ModelSet has it, or empty if no model is.
Calibration calibrate(Span<HypothesisList> lists, const GivenWeights& given,
                      const std::vector<bool>& pretrained = {});

}  // namespace buna
