#pragma once

#include "nnet/config/config_line.h"
#include "nnet/layer_kind.h"

namespace buna {

// Kaldi's batch normalization, which learns nothing. Each unit gets a mean of 0 and a root mean
// square of target_rms: over the minibatch in training, and otherwise by the statistics that
// training left. Their rows are the means, the variances and a count, which is 0 until then.
struct BatchNormKind final : LayerKind {
  Names names() const override { return {"batchnorm", {"batchnorm-component"}, "batchnorm"}; }
  std::vector<Tensor> configure(XconfigLine& line) override;
  OptionFields fields() const override;
  LayerShape shape(int input_dim) const override;
  std::unique_ptr<SequenceLayer> for_sequences(SequenceParts&& parts) const override;
  void step(TreeStep& states) const override;

  // The options of a `component` line are the same.
  void take_options(Settings& settings);

  float epsilon = 1e-3F, target_rms = 1;
};

}  // namespace buna
