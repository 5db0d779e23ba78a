#pragma once

#include "nnet/layers/scoring_only.h"

namespace buna {

// Causal attention with several heads; TreeAttention has the formula. Its tensors are the weights
// of the queries above those of the keys and the values; those of the output; and, if it is
// `rotary`, a row of frequencies for Rotation. A state's cells are its keys and values.
struct AttentionKind final : ScoringOnlyKind {
  Names names() const override { return {"attention", {}}; }
  OptionFields fields() const override;
  LayerShape shape(int input_dim) const override;
  void step(TreeStep& states) const override;

  int query_dim() const { return heads * head_dim; }
  int key_dim() const { return key_heads * head_dim; }

  int heads = 0, key_heads = 0, head_dim = 0;
  int context = 0;
  bool rotary = false;
};

}  // namespace buna
