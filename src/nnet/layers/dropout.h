#pragma once

#include "nnet/layer_kind.h"

namespace buna {

struct DropoutKind final : LayerKind {
  explicit DropoutKind(DropoutMask mask = DropoutMask::kPerElement, float proportion = 0.5F,
                       bool inverted = false)
      : mask(mask), proportion(proportion), inverted(inverted) {}

  Names names() const override { return {"dropout", {"dropout-layer"}, "dropout"}; }
  std::vector<Tensor> configure(XconfigLine& line) override;
  OptionFields fields() const override;
  LayerShape shape(int input_dim) const override;
  std::unique_ptr<SequenceLayer> for_sequences(SequenceParts&& parts) const override;
  void step(TreeStep& states) const override;

  // What scoring multiplies by.
  float scale() const { return inverted ? 1 : 1 - proportion; }

  DropoutMask mask;
  float proportion;
  bool inverted;  // whether training divides what it keeps by 1 - proportion
};

}  // namespace buna
