#include "formats/onnx/onnx_network.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "formats/packed/unpack_network.h"

namespace buna {
namespace {

using Value = OnnxGraph::Value;
using Values = OnnxGraph::Values;
using Ints = OnnxGraph::Ints;
constexpr int64_t kEnd = OnnxGraph::kEnd;

// By source, how many steps back it is read.
std::map<int, int> longest_delays(const PackedNetwork& network) {
  std::map<int, int> longest;
  for (const PackedLayer& layer : network.layers) {
    for (const InputPart& part : whole_input(layer)) {
      for (const Term& term : part) {
        longest[term.source] = std::max(longest[term.source], term.delay);
      }
    }
  }
  return longest;
}

ConstView weights_of(const Matrix& affine) { return affine.view().col_range(0, affine.cols() - 1); }
ConstView bias_of(const Matrix& affine) { return affine.view().col_range(affine.cols() - 1, 1); }

Value add_product(OnnxGraph& graph, const Value& x, ConstView weights) {
  Matrix transposed(weights.cols, weights.rows);
  for (int r = 0; r < weights.rows; ++r) {
    for (int c = 0; c < weights.cols; ++c) transposed(c, r) = weights(r, c);
  }
  return graph.op("MatMul", {x, graph.floats({weights.cols, weights.rows}, transposed.values())});
}

Value add_affine(OnnxGraph& graph, const Value& x, const Matrix& affine) {
  const Matrix bias(bias_of(affine));
  return graph.op("Add", {add_product(graph, x, weights_of(affine)),
                          graph.floats({bias.rows()}, bias.values())});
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

// The last `delay` steps of an LSTM, oldest first. Running it replaces them.
struct LstmState {
  Value recurrent, cells;
};

// ONNX's own operator, which runtimes make fast, has peepholes but nothing else of Kaldi's.
bool suits_lstm_operator(const PackedRecurrence& lstm) {
  return !lstm.projection && lstm.delay == 1 && lstm.cell_scale == 1;
}

Value add_lstm_operator(OnnxGraph& graph, const PackedRecurrence& lstm, const Matrix& affine,
                        const Value& x, LstmState& state) {
  const std::vector<int> gates{0, 3, 1, 2}, peepholes{0, 2, 1};  // i, o, f, g
  const int cells = lstm.cells();
  const int64_t rows = affine.rows();
  std::vector<float> recurrent = reordered(weights_of(unpack(lstm.weights)), gates);
  for (float& weight : recurrent) weight *= lstm.recurrent_scale;
  std::vector<float> biases = reordered(bias_of(affine), gates);
  biases.resize(2 * rows);  // the second half is the recurrence's
  const Values results = graph.node(
      "LSTM",
      {x, graph.floats({1, rows, affine.cols() - 1}, reordered(weights_of(affine), gates)),
       graph.floats({1, rows, cells}, recurrent), graph.floats({1, 2 * rows}, biases), "",
       state.recurrent, state.cells,
       graph.floats({1, int64_t{3} * cells},
                    reordered({lstm.peepholes.data(), 3, cells, cells}, peepholes))},
      {{"hidden_size", cells}}, 3);
  state = {results[1], results[2]};
  return results[0];
}

// One step of the formulas at Lstm, as the body of a Scan.
void add_lstm_step(OnnxGraph& step, const std::string& name, const PackedRecurrence& lstm,
                   int dim) {
  const int64_t cells = lstm.cells(), fed_back = lstm.weights.inputs;
  const OnnxGraph::Shape recurrent_shape{lstm.delay, "N", fed_back};
  const OnnxGraph::Shape cell_shape{lstm.delay, "N", cells};
  constexpr auto kFloat = OnnxGraph::Type::kFloat;
  const Value past_recurrent = step.input(name + "_recurrent", kFloat, recurrent_shape);
  const Value past_cells = step.input(name + "_cells", kFloat, cell_shape);
  const Value from_input = step.input(name + "_gates", kFloat, {"N", 4 * cells});

  const auto oldest = [&](const Value& past, float scale) {
    return step.scale(lstm.delay == 1 ? past : step.slice(past, 0, 0, 1), scale);
  };
  const auto pushed = [&](const Value& past, const Value& newest) {
    return lstm.delay == 1 ? newest : step.concat({step.slice(past, 0, 1, kEnd), newest}, 0);
  };
  const auto gate = [&](const Value& sum, int peephole, const Value& cell) {
    const Span<const float> weights(lstm.peepholes.data() + peephole * cells, cells);
    const Value peek = step.op("Mul", {cell, step.floats({cells}, weights)});
    return step.op("Sigmoid", {step.op("Add", {sum, peek})});
  };

  const Value from_past = add_product(step, oldest(past_recurrent, lstm.recurrent_scale),
                                      weights_of(unpack(lstm.weights)));
  const Values sums =
      step.node("Split", {step.op("Add", {from_past, from_input})}, {{"axis", 2}}, 4);
  const Value carried = oldest(past_cells, lstm.joint ? lstm.cell_scale : 1);
  const Value added = step.op("Mul", {gate(sums[0], 0, carried), step.op("Tanh", {sums[2]})});
  const Value kept = step.op("Mul", {gate(sums[1], 1, carried), carried});
  const Value cell = step.scale(step.op("Add", {kept, added}), lstm.joint ? 1 : lstm.cell_scale);
  Value output = step.op("Mul", {gate(sums[3], 2, cell), step.op("Tanh", {cell})});
  if (lstm.projection) output = add_affine(step, output, unpack(*lstm.projection));

  step.output(name + "_next_recurrent", pushed(past_recurrent, step.slice(output, 2, 0, fed_back)),
              recurrent_shape);
  step.output(name + "_next_cells", pushed(past_cells, cell), cell_shape);
  step.output(name + "_output", output, {1, "N", dim});
}

class NetworkWriter {
 public:
  NetworkWriter(OnnxGraph& graph, const PackedNetwork& network, Value state)
      : graph_(graph),
        network_(network),
        delays_(longest_delays(network)),
        state_(std::move(state)) {}

  OnnxNetworkResult run(Value values) {
    int source = Term::kNetworkInput;
    set_values(source, values);
    for (const PackedLayer& layer : network_.layers) {
      values = add_layer(layer, ++source);
      set_values(source, values);
    }
    BUNA_ASSERT(state_column_ == onnx_state_size(network_));
    return {values, next_state_};
  }

 private:
  // The state's next columns, as steps x sequences x dim.
  Value recall(int64_t steps, int64_t dim) {
    state_column_ += steps * dim;
    const Value columns = graph_.slice(state_, 1, state_column_ - steps * dim, state_column_);
    return graph_.swap_axes(graph_.reshape(columns, {-1, steps, dim}));
  }

  // To be called in the order of recall().
  void remember(const Value& steps) {
    next_state_.push_back(graph_.op("Flatten", {graph_.swap_axes(steps)}));
  }

  void set_values(int source, const Value& values) {
    const int longest = delays_[source];
    values_[source] = values;
    if (longest == 0) return;
    with_past_[source] = graph_.concat({recall(longest, network_.dim(source)), values}, 0);
    remember(graph_.slice(with_past_[source], 0, -longest, kEnd));
  }

  Value add_term(const Term& term) {
    if (term.delay == 0) return graph_.scale(values_[term.source], term.scale);
    const int first = delays_[term.source] - term.delay;
    return graph_.scale(graph_.slice(with_past_[term.source], 0, first, -term.delay), term.scale);
  }

  Value add_input(const InputSpec& input) {
    Values parts;
    for (const InputPart& part : input) {
      Value sum = add_term(part.front());
      for (size_t i = 1; i < part.size(); ++i) sum = graph_.op("Add", {sum, add_term(part[i])});
      parts.push_back(sum);
    }
    return graph_.concat(parts, 2);
  }

  Value add_lstm(const PackedRecurrence& lstm, const Matrix& affine, const Value& x, int index) {
    LstmState state{recall(lstm.delay, lstm.weights.inputs), recall(lstm.delay, lstm.cells())};
    Value output;  // steps x 1 x sequences x dim
    if (suits_lstm_operator(lstm)) {
      output = add_lstm_operator(graph_, lstm, affine, x, state);
    } else {
      const std::string name = fmt::format("layer{}", index);
      OnnxGraph step(name);
      add_lstm_step(step, name, lstm, network_.dim(index));
      const Values results =
          graph_.node("Scan", {state.recurrent, state.cells, add_affine(graph_, x, affine)},
                      {{"body", &step}, {"num_scan_inputs", 1}}, 3);
      state = {results[0], results[1]};
      output = results[2];
    }
    remember(state.recurrent);
    remember(state.cells);
    return graph_.op("Squeeze", {output, graph_.list({1})});
  }

  Value add_activation(const PackedLayer& layer, Value x) {
    if (layer.nonlinearity == Nonlinearity::kRelu) x = graph_.op("Relu", {x});
    if (layer.nonlinearity == Nonlinearity::kSigmoid) x = graph_.op("Sigmoid", {x});
    if (layer.nonlinearity == Nonlinearity::kTanh) x = graph_.op("Tanh", {x});
    if (layer.target_rms == 0) return x;
    const Value power = graph_.op("ReduceMean", {graph_.op("Mul", {x, x})}, {{"axes", Ints{2}}});
    const Value ratio = graph_.scale(power, 1 / (layer.target_rms * layer.target_rms));
    const Value floored = graph_.op("Max", {ratio, graph_.scalar(0x1p-66F)});
    return graph_.op("Div", {x, graph_.op("Sqrt", {floored})});
  }

  Value add_layer(const PackedLayer& layer, int index) {
    const Value x = add_input(whole_input(layer));
    if (!layer.affine) return add_activation(layer, x);
    const Matrix affine = whole_affine(layer);
    if (layer.recurrence) return add_lstm(*layer.recurrence, affine, x, index);
    return add_activation(layer, add_affine(graph_, x, affine));
  }

  OnnxGraph& graph_;
  const PackedNetwork& network_;
  std::map<int, int> delays_;
  std::map<int, Value> values_, with_past_;  // by source
  Value state_;
  int64_t state_column_ = 0;
  Values next_state_;
};

}  // namespace

int64_t onnx_state_size(const PackedNetwork& network) {
  int64_t size = 0;
  for (const auto& [source, delay] : longest_delays(network)) {
    size += int64_t{delay} * network.dim(source);
  }
  for (const PackedLayer& layer : network.layers) {
    const auto& lstm = layer.recurrence;
    if (lstm) size += int64_t{lstm->delay} * (lstm->weights.inputs + lstm->cells());
  }
  return size;
}

OnnxNetworkResult add_onnx_network(OnnxGraph& graph, const PackedNetwork& network,
                                   const Value& input, const Value& state) {
  return NetworkWriter(graph, network, state).run(input);
}

}  // namespace buna
