#pragma once

#include "nnet/layer_kind.h"
#include "nnet/layers/self_repair.h"

namespace buna {

// Kaldi's four LSTM layers: fast or not, projected or not. Lstm has the formulas. Gates are in the
// order i, f, g, o, and take the layer's input followed by the recurrent value.
struct LstmKind final : LayerKind {
  static constexpr int kGates = 0, kPeepholes = 1, kProjection = 2;  // its forms

  Names names() const override;
  std::vector<Tensor> configure(XconfigLine& line) override;
  OptionFields fields() const override;
  LayerShape shape(int input_dim) const override;
  std::unique_ptr<SequenceLayer> for_sequences(SequenceParts&& parts) const override;
  void step(TreeStep& states) const override;

  int gate_tensors() const { return fast ? 1 : 4; }
  int peephole_tensors() const { return fast ? 1 : 3; }
  // With its settings, but no views.
  Lstm operation() const;

  // Fast layers have one tensor for all gates and one for all peepholes, and truncate the cell and
  // the recurrent value together, after the output is made. The others have a tensor for each gate
  // and peephole, and truncate the cell alone, before the output gate.
  bool fast = true;
  int cell_dim = 0;
  int projection_dim = 0;  // 0 if there is no projection
  int recurrent_dim = 0;   // the leading outputs that feed back
  int delay = 1;
  Truncation cell_truncation;
  Truncation recurrent_truncation;  // equals cell_truncation in a fast layer
  SelfRepairSpec self_repair[5];    // i, f, g, o, tanh(c)
};

}  // namespace buna
