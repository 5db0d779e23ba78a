#pragma once

#include <optional>

#include "formats/kaldi/graph_index.h"

namespace buna::nnet3 {

// A layer whose input has yet to be looked up. Its nodes are those in `layer.kaldi_names`.
struct FoundLayer {
  NamedInput input;
  Layer layer;
};

// The LSTM whose value is that of `output`, if there is one. It takes its components' parameters.
std::optional<FoundLayer> take_lstm(const GraphIndex& graph, const Node& output);

// `name` without a last `.role`.
std::string layer_name(const std::string& name, const std::string& role);

}  // namespace buna::nnet3
