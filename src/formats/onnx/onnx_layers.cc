#include "formats/onnx/onnx_layers.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "nnet/layers/batch_norm.h"
#include "nnet/layers/dropout.h"
#include "nnet/layers/feed_forward.h"
#include "nnet/layers/gru.h"
#include "nnet/layers/layer_norm.h"
#include "nnet/layers/lstm.h"

namespace buna {
namespace {

using Value = OnnxGraph::Value;
using Values = OnnxGraph::Values;

ConstView weights_of(ConstView affine) { return affine.col_range(0, affine.cols - 1); }
ConstView bias_of(ConstView affine) { return affine.col_range(affine.cols - 1, 1); }

// A row or a column.
Value add_vector(OnnxGraph& graph, ConstView values) {
  return graph.floats({values.size()}, Matrix(values).values());
}

Value add_product(OnnxGraph& graph, const Value& x, ConstView weights) {
  Matrix transposed(weights.cols, weights.rows);
  for (int r = 0; r < weights.rows; ++r) {
    for (int c = 0; c < weights.cols; ++c) transposed(c, r) = weights(r, c);
  }
  return graph.op("MatMul", {x, graph.floats({weights.cols, weights.rows}, transposed.values())});
}

Value add_affine(OnnxGraph& graph, const Value& x, ConstView weights, ConstView bias) {
  return graph.op("Add", {add_product(graph, x, weights), add_vector(graph, bias)});
}

// Of each row.
Value add_mean(OnnxGraph& graph, const Value& x) {
  return graph.op("ReduceMean", {x}, {{"axes", OnnxGraph::Ints{2}}});
}

// Equal blocks of rows, in another order.
std::vector<float> reordered(ConstView matrix, const std::vector<int>& order) {
  const int rows = matrix.rows / static_cast<int>(order.size());
  std::vector<float> values;
  for (const int block : order) {
    const Matrix copy(matrix.row_range(block * rows, rows));
    values.insert(values.end(), copy.values().begin(), copy.values().end());
  }
  return values;
}

Value add_feed_forward(OnnxGraph& graph, const FeedForwardKind& kind, const Layer& layer, Value x) {
  if (kind.outputs > 0) {
    const ConstView values = layer.tensors.front().values.view();
    x = kind.has_bias ? add_affine(graph, x, weights_of(values), bias_of(values))
                      : add_product(graph, x, values);
  }
  if (kind.nonlinearity == Nonlinearity::kRelu) x = graph.op("Relu", {x});
  if (kind.nonlinearity == Nonlinearity::kSigmoid) x = graph.op("Sigmoid", {x});
  if (kind.nonlinearity == Nonlinearity::kTanh) x = graph.op("Tanh", {x});
  if (kind.nonlinearity == Nonlinearity::kSquaredRelu)
    x = graph.op("Mul", {x, graph.op("Relu", {x})});
  if (!kind.target_rms) return x;
  const Value power = add_mean(graph, graph.op("Mul", {x, x}));
  const Value ratio = graph.scale(power, 1 / (*kind.target_rms * *kind.target_rms));
  const Value floored = graph.op("Max", {ratio, graph.scalar(0x1p-66F)});
  return graph.op("Div", {x, graph.op("Sqrt", {floored})});
}

// The operator for this came after operator set 13.
Value add_layer_norm(OnnxGraph& graph, const LayerNormKind& kind, ConstView weights,
                     const Value& x) {
  const Value centered = graph.op("Sub", {x, add_mean(graph, x)});
  const Value variance = add_mean(graph, graph.op("Mul", {centered, centered}));
  const Value deviation =
      graph.op("Sqrt", {graph.op("Add", {variance, graph.scalar(kind.epsilon)})});
  const Value gained = graph.op(
      "Mul", {graph.op("Div", {centered, deviation}), add_vector(graph, weights.row_range(0, 1))});
  return graph.op("Add", {gained, add_vector(graph, weights.row_range(1, 1))});
}

Value add_batch_norm(OnnxGraph& graph, const BatchNormKind& kind, ConstView statistics,
                     const Value& x) {
  Matrix scales(1, statistics.cols);
  for (int c = 0; c < statistics.cols; ++c) {
    const float variance = statistics(2, c) != 0 ? statistics(1, c) : 1;
    scales(0, c) = kind.target_rms / std::sqrt(variance + kind.epsilon);
  }
  const Value centered = graph.op("Sub", {x, add_vector(graph, statistics.row_range(0, 1))});
  return graph.op("Mul", {centered, add_vector(graph, scales.view())});
}

Value add_gru(OnnxGraph& graph, const Layer& layer, const Value& x, OnnxState& state) {
  const std::vector<int> order{1, 0, 2};  // z, r, n
  Values inputs{x};
  std::vector<float> biases;
  for (const Tensor& tensor : layer.tensors) {
    const ConstView weights = weights_of(tensor.values.view());
    inputs.push_back(graph.floats({1, weights.rows, weights.cols}, reordered(weights, order)));
    for (const float bias : reordered(bias_of(tensor.values.view()), order)) biases.push_back(bias);
  }
  inputs.insert(inputs.end(),
                {graph.floats({1, int64_t{6} * layer.dim}, biases), "", state.recurrent});
  const Values results =
      graph.node("GRU", inputs, {{"hidden_size", layer.dim}, {"linear_before_reset", 1}}, 2);
  state.recurrent = results[1];
  return graph.op("Squeeze", {results[0], graph.list({1})});
}

class LstmWriter {
 public:
  LstmWriter(const LstmKind& kind, const Layer& layer)
      : kind_(kind),
        layer_(layer),
        op_(kind.operation()),
        gates_(stacked({layer.tensors.data(), static_cast<size_t>(kind.gate_tensors())})),
        peepholes_(stacked(
            {&layer.tensors[kind.gate_tensors()], static_cast<size_t>(kind.peephole_tensors())})),
        inputs_(gates_.cols() - kind.recurrent_dim - 1) {}

  Value add(OnnxGraph& graph, const std::string& scope, const Value& x, OnnxState& state) const {
    Values results;
    // ONNX's own operator, which runtimes make fast, has peepholes but nothing else of Kaldi's.
    if (kind_.projection_dim == 0 && kind_.delay == 1 && kind_.cell_truncation.scale == 1) {
      results = add_operator(graph, x, state);
      std::rotate(results.begin(), results.begin() + 1, results.end());
    } else {
      OnnxGraph step(scope);
      add_step(step, scope);
      const Value sums = add_affine(graph, x, input_weights(), bias_of(gates_.view()));
      results = graph.node("Scan", {state.recurrent, state.cells, sums},
                           {{"body", &step}, {"num_scan_inputs", 1}}, 3);
    }
    state = {results[0], results[1]};
    return graph.op("Squeeze", {results[2], graph.list({1})});
  }

 private:
  ConstView input_weights() const { return gates_.view().col_range(0, inputs_); }
  ConstView recurrent_weights() const {
    return gates_.view().col_range(inputs_, kind_.recurrent_dim);
  }

  Values add_operator(OnnxGraph& graph, const Value& x, const OnnxState& state) const {
    const std::vector<int> order{0, 3, 1, 2};  // i, o, f, g
    const int64_t cells = kind_.cell_dim, rows = gates_.rows();
    std::vector<float> recurrent = reordered(recurrent_weights(), order);
    for (float& weight : recurrent) weight *= kind_.recurrent_truncation.scale;
    std::vector<float> biases = reordered(bias_of(gates_.view()), order);
    biases.resize(2 * rows);  // the second half is the recurrence's
    return graph.node("LSTM",
                      {x, graph.floats({1, rows, inputs_}, reordered(input_weights(), order)),
                       graph.floats({1, rows, cells}, recurrent),
                       graph.floats({1, 2 * rows}, biases), "", state.recurrent, state.cells,
                       graph.floats({1, 3 * cells}, reordered(peepholes_.view(), {0, 2, 1}))},
                      {{"hidden_size", cells}}, 3);
  }

  // One step of the formulas at Lstm, as the body of a Scan.
  void add_step(OnnxGraph& step, const std::string& name) const {
    const int64_t cells = kind_.cell_dim, fed_back = kind_.recurrent_dim, delay = kind_.delay;
    const OnnxGraph::Shape recurrent_shape{delay, "N", fed_back}, cell_shape{delay, "N", cells};
    constexpr auto kFloat = OnnxGraph::Type::kFloat;
    const Value past_recurrent = step.input(name + "_recurrent", kFloat, recurrent_shape);
    const Value past_cells = step.input(name + "_cells", kFloat, cell_shape);
    const Value from_input = step.input(name + "_gates", kFloat, {"N", 4 * cells});

    const auto oldest = [&](const Value& past, float scale) {
      return step.scale(delay == 1 ? past : step.slice(past, 0, 0, 1), scale);
    };
    const auto pushed = [&](const Value& past, const Value& newest) {
      return delay == 1 ? newest
                        : step.concat({step.slice(past, 0, 1, OnnxGraph::kEnd), newest}, 0);
    };
    const auto gate = [&](const Value& sum, int peephole, const Value& cell) {
      const Value weights = add_vector(step, peepholes_.view().row_range(peephole, 1));
      return step.op("Sigmoid", {step.op("Add", {sum, step.op("Mul", {cell, weights})})});
    };

    const Value from_past = add_product(
        step, oldest(past_recurrent, kind_.recurrent_truncation.scale), recurrent_weights());
    const Values sums =
        step.node("Split", {step.op("Add", {from_past, from_input})}, {{"axis", 2}}, 4);
    const Value carried = oldest(past_cells, op_.carry_scale());
    const Value added = step.op("Mul", {gate(sums[0], 0, carried), step.op("Tanh", {sums[2]})});
    const Value kept = step.op("Mul", {gate(sums[1], 1, carried), carried});
    const Value cell = step.scale(step.op("Add", {kept, added}), op_.cell_scale());
    Value output = step.op("Mul", {gate(sums[3], 2, cell), step.op("Tanh", {cell})});
    if (kind_.projection_dim > 0) {
      const ConstView projection = layer_.tensors.back().values.view();
      output = add_affine(step, output, weights_of(projection), bias_of(projection));
    }

    step.output(name + "_next_recurrent",
                pushed(past_recurrent, step.slice(output, 2, 0, fed_back)), recurrent_shape);
    step.output(name + "_next_cells", pushed(past_cells, cell), cell_shape);
    step.output(name + "_output", output, {1, "N", layer_.dim});
  }

  const LstmKind& kind_;
  const Layer& layer_;
  Lstm op_;
  Matrix gates_, peepholes_;
  int inputs_;
};

}  // namespace

Value add_onnx_layer(OnnxGraph& graph, const Layer& layer, const std::string& scope,
                     const Value& input, OnnxState& state) {
  if (const auto* kind = layer.as<FeedForwardKind>())
    return add_feed_forward(graph, *kind, layer, input);
  if (const auto* kind = layer.as<LstmKind>())
    return LstmWriter(*kind, layer).add(graph, scope, input, state);
  if (const auto* kind = layer.as<DropoutKind>()) return graph.scale(input, kind->scale());
  if (const auto* kind = layer.as<LayerNormKind>()) {
    return add_layer_norm(graph, *kind, layer.tensors[0].values.view(), input);
  }
  if (const auto* kind = layer.as<BatchNormKind>()) {
    return add_batch_norm(graph, *kind, layer.tensors[0].values.view(), input);
  }
  if (layer.as<GruKind>()) return add_gru(graph, layer, input, state);
  fail("the layer {} is of the kind {}, which has no form in ONNX", layer.name,
       layer.kind->names().stored);
}

}  // namespace buna
