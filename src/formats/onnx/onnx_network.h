// A network's layers as ONNX nodes. It is not packed.
#pragma once

#include <cstdint>

#include "formats/onnx/onnx_graph.h"
#include "nnet/network.h"

namespace buna {

// The state of a sequence is one row of numbers: the cells and recurrent values of the layers, and
// the past values and words that delays and n-grams read. It starts as zeros.
int64_t onnx_state_size(const Network& network);

struct OnnxNetworkResult {
  OnnxGraph::Value output;  // steps x sequences x dim
  OnnxGraph::Values state;  // in blocks of columns
};

// `input` is steps x sequences x dim, with a step or more, and the embedding of the ids `words`.
// `state` has a row for each sequence, of which the first onnx_state_size() columns are read.
OnnxNetworkResult add_onnx_network(OnnxGraph& graph, const Network& network,
                                   const OnnxGraph::Value& words, const OnnxGraph::Value& input,
                                   const OnnxGraph::Value& state);

}  // namespace buna
