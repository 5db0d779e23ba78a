#pragma once

#include <optional>

#include "nnet/layer_kind.h"
#include "nnet/layers/self_repair.h"

namespace buna {

// Affine transform, activation and renormalization, in that order and each optional. With none of
// them the layer passes its input on, which makes a residual sum a layer.
struct FeedForwardKind final : LayerKind {
  Names names() const override;
  std::vector<Tensor> configure(XconfigLine& line) override;
  OptionFields fields() const override;
  LayerShape shape(int input_dim) const override;
  std::unique_ptr<SequenceLayer> for_sequences(SequenceParts&& parts) const override;
  void step(TreeStep& states) const override;

  bool activates() const { return nonlinearity != Nonlinearity::kNone || target_rms; }

  int outputs = 0;  // of the transform; 0 if there is none
  bool has_bias = true;
  Nonlinearity nonlinearity = Nonlinearity::kNone;
  SelfRepairSpec self_repair;
  std::optional<float> target_rms;
};

}  // namespace buna
