#pragma once

#include "nnet/network.h"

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

// For training only. The copies have the same tensors in the same order, so those can be copied
// back.

// `network` with a dropout layer before every layer that has weights.
Network with_dropout(Network network, const DropoutKind& dropout);

// `network` with one dropout layer, which all that read the input read instead.
Network with_input_dropout(Network network, const DropoutKind& dropout);

}  // namespace buna
