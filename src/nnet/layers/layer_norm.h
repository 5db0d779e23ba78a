#pragma once

#include "nnet/layer_kind.h"

namespace buna {

// Ba, Kiros and Hinton, 2016; LayerNorm has the formula. Its tensor is the gains above the biases.
struct LayerNormKind final : LayerKind {
  Names names() const override { return {"layernorm", {"layernorm-component"}, "layernorm"}; }
  std::vector<Tensor> configure(XconfigLine& line) override;
  OptionFields fields() const override { return {{"epsilon", &epsilon, OptionField::kAboveZero}}; }
  LayerShape shape(int input_dim) const override {
    return {input_dim, {{TensorForm::Use::kElements, 2, input_dim}}};
  }
  std::unique_ptr<SequenceLayer> for_sequences(SequenceParts&& parts) const override;
  void step(TreeStep& states) const override;

  float epsilon = 1e-5F;
};

}  // namespace buna
