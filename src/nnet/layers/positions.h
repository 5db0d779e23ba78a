#pragma once

#include "nnet/layers/scoring_only.h"

namespace buna {

// Adds a learnt vector for each position to its input. Its tensor has a row for each.
struct PositionsKind final : ScoringOnlyKind {
  Names names() const override { return {"positions", {}}; }
  OptionFields fields() const override {
    return {{"context", &context, LayerShape::kLeastContext, LayerShape::kMostContext}};
  }
  LayerShape shape(int input_dim) const override;
  void step(TreeStep& states) const override;

  int context = 0;
};

}  // namespace buna
