#include "rescore/lists/shortlist.h"

#include <algorithm>
#include <vector>

namespace buna {

// The small models' judgement stands in for part of the large ones', with which it mostly agrees;
// but not for more than their own weight, which is low where they know little.
Shortlist::Shortlist(const ModelSet& models, const Weights& weights, double beam)
    : factors_(weights.factors()), arpa_weight_(weights.arpa_weight) {
  constexpr double kShareForeseen = 0.5;
  const std::vector<double> of_models = weights.model_weights();
  double small = 0, large = 0;
  for (size_t model = 0; model < models.size(); ++model) {
    (models[model].is_pretrained() ? large : small) += of_models[model];
  }
  const double scale = small > 0 ? 1 + std::min(kShareForeseen * large / small, 1.0) : 1;
  for (size_t i = first_score_of(0); i < factors_.size(); ++i) factors_[i] *= scale;
  margin_ = large > 0 ? beam * large : 0;
}

void Shortlist::rule_out(HypothesisList* list) const {
  list->mix_scores(arpa_weight_);
  const Ranking ranking(*list, factors_);
  for (const size_t i : ranking.order) {
    list->hypotheses[i].ruled_out = ranking.totals[i] < ranking.totals[ranking.order[0]] - margin_;
  }
}

}  // namespace buna
