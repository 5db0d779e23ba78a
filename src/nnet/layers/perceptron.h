#pragma once

#include "nnet/layers/scoring_only.h"

namespace buna {

// A transformer's feed-forward block: weights into hidden units, and weights back to the input's
// dimension. Both have a bias.
struct PerceptronKind final : ScoringOnlyKind {
  Names names() const override { return {"perceptron", {}}; }
  OptionFields fields() const override;
  LayerShape shape(int input_dim) const override;
  void step(TreeStep& states) const override;

  int hidden_dim = 0;
  bool gelu = false;  // as tanh approximates it; otherwise SiLU
  // After Shazeer, 2020: the first weights have as many rows again, which multiply the units.
  bool gated = false;
};

}  // namespace buna
