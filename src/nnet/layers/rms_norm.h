#pragma once

#include "nnet/layers/scoring_only.h"

namespace buna {

// Zhang and Sennrich, 2019; RmsNorm has the formula. Its tensor is a row of gains.
struct RmsNormKind final : ScoringOnlyKind {
  Names names() const override { return {"rms-norm", {}}; }
  OptionFields fields() const override { return {{"epsilon", &epsilon, OptionField::kAboveZero}}; }
  LayerShape shape(int input_dim) const override {
    return {input_dim, {{TensorForm::Use::kElements, 1, input_dim}}};
  }
  void step(TreeStep& states) const override;

  float epsilon = 1e-6F;
};

}  // namespace buna
