#pragma once

#include "nnet/layer_kind.h"

namespace buna {

// Cho and others, 2014, in the form of PyTorch and cuDNN; Gru has the formulas.
struct GruKind final : LayerKind {
  static constexpr int kInputWeights = 0, kRecurrentWeights = 1;  // its forms; each has a bias

  Names names() const override { return {"gru", {"gru-layer"}}; }
  std::vector<Tensor> configure(XconfigLine& line) override;
  OptionFields fields() const override;
  LayerShape shape(int input_dim) const override;
  std::unique_ptr<SequenceLayer> for_sequences(SequenceParts&& parts) const override;
  void step(TreeStep& states) const override;

  int cell_dim = 0;
};

}  // namespace buna
