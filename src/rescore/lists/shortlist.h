#pragma once

#include "rescore/lists/hypothesis_list.h"
#include "rescore/models/model_set.h"
#include "rescore/weights.h"

namespace buna {

// Spares pretrained models the hypotheses that they would hardly ever choose.
class Shortlist {
 public:
  // A hypothesis stays if `beam` nats more from each pretrained model would make it the best.
  Shortlist(const ModelSet& models, const Weights& weights, double beam);

  // The list has all scores but those of the pretrained models, which are 0.
  void rule_out(HypothesisList* list) const;

 private:
  Scores factors_;
  double arpa_weight_, margin_;
};

}  // namespace buna
