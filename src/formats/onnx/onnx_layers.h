// The ONNX form of each kind of layer that has one.
#pragma once

#include "formats/onnx/onnx_graph.h"
#include "nnet/network.h"

namespace buna {

// A recurrent layer's last `delay` steps, oldest first, as steps x sequences x dim. Either may be
// absent.
struct OnnxState {
  OnnxGraph::Value recurrent, cells;
};

// From the layer's input to its value, both steps x sequences x dim. It replaces `state`. The layer
// is not packed, and `scope` is a name for it alone. Throws Error if its kind has no form.
OnnxGraph::Value add_onnx_layer(OnnxGraph& graph, const Layer& layer, const std::string& scope,
                                const OnnxGraph::Value& input, OnnxState& state);

}  // namespace buna
