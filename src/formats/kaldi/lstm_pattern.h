// The nodes and components that Kaldi's four LSTM layers expand to. Reading matches these patterns
// and writing instantiates them.
#pragma once

#include <vector>

#include "formats/kaldi/graph.h"
#include "nnet/layers/lstm.h"

namespace buna::nnet3 {

// A component's place in an LSTM. `index` picks the gate, the peephole or the self-repair
// entry, or is one of the constants.
struct Slot {
  static constexpr int kProjection = 4;
  static constexpr int kCell = 0, kRecurrent = 1;  // the truncations of a layer that is not fast
  const char* name;
  Kind kind;
  int index = 0;
};

struct LstmShape {
  bool fast = false, projected = false;
  int cell_dim = 1, recurrent_dim = 1, delay = 1;
};

// Names are Kaldi's without the layer's prefix, and the order is Kaldi's.
struct LstmPattern {
  // Stands for all the parts of the layer's input, which always come first in a descriptor.
  static constexpr std::string_view kInput = "x";

  explicit LstmPattern(const LstmShape& shape);

  std::vector<Node> nodes;
  std::vector<Slot> slots;
  std::string output;  // every other node leads to this one
};

// Which of the layer's tensors a trainable slot holds.
inline int tensor_index(const LstmKind& lstm, const Slot& slot) {
  if (slot.kind != Kind::kAffine) return lstm.gate_tensors() + slot.index;
  return slot.index == Slot::kProjection ? lstm.gate_tensors() + lstm.peephole_tensors()
                                         : slot.index;
}

// The input of a pattern's `node` in a layer that reads `layer_input` and whose nodes have `names`.
NamedInput instantiate_input(const Node& node, const NamedInput& layer_input,
                             const std::map<std::string, KaldiNames>& names);

}  // namespace buna::nnet3
