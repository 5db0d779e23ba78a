#include "formats/onnx/onnx_network.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "formats/onnx/onnx_layers.h"

namespace buna {
namespace {

using Value = OnnxGraph::Value;
using Values = OnnxGraph::Values;

// By source, how many steps back it is read.
std::map<int, int> longest_delays(const Network& network) {
  std::map<int, int> longest;
  const auto note = [&](const Term& term) {
    longest[term.source] = std::max(longest[term.source], term.delay);
  };
  for (const Layer& layer : network.layers) for_each_term(layer.input, note);
  for_each_term(network.output, note);
  return longest;
}

class NetworkWriter {
 public:
  NetworkWriter(OnnxGraph& graph, const Network& network, Value state)
      : graph_(graph),
        network_(network),
        delays_(longest_delays(network)),
        state_(std::move(state)) {}

  OnnxNetworkResult run(const Value& words, Value values) {
    if (network_.ngrams.size() > 0) values = graph_.op("Add", {values, add_ngrams(words)});
    int source = Term::kNetworkInput;
    set_values(source, values);
    for (const Layer& layer : network_.layers) {
      values = add_layer(layer, ++source);
      set_values(source, values);
    }
    BUNA_ASSERT(state_column_ == onnx_state_size(network_));
    return {add_input(network_.output), next_state_};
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

  // As InputNgrams::input_for(), but gives the vectors, which are zeros where there is no n-gram.
  Value add_ngrams(const Value& words) {
    using Type = OnnxGraph::Type;
    const InputNgrams& ngrams = network_.ngrams;
    const int64_t past = ngrams.order - 1;
    const auto number = [&](int64_t value) { return graph_.ints({}, {value}); };
    const Value column = graph_.op("Unsqueeze", {words, graph_.list({2})});
    const Value all = graph_.concat({graph_.cast(recall(past, 1), Type::kInt64), column}, 0);
    remember(graph_.cast(graph_.slice(all, 0, -past, OnnxGraph::kEnd), Type::kFloat));

    const Value keys = graph_.list({ngrams.keys.begin(), ngrams.keys.end()});
    Value rest = column, row = number(ngrams.size());
    for (int64_t back = 1; back <= past; ++back) {
      const Value key =
          graph_.op("Add", {graph_.op("Mul", {rest, number(InputNgrams::key_of(0, 1))}),
                            graph_.slice(all, 0, past - back, -back)});
      Value low = number(0);
      for (int32_t count = ngrams.size(); count > 1; count -= count / 2) {
        const Value middle = graph_.op("Add", {low, number(count / 2)});
        const Value beyond = graph_.op("Greater", {graph_.op("Gather", {keys, middle}), key});
        low = graph_.op("Where", {beyond, low, middle});
      }
      const Value found = graph_.op("Equal", {graph_.op("Gather", {keys, low}), key});
      row = graph_.op("Where", {found, low, row});
      const Value longer = graph_.op("Add", {low, number(InputNgrams::kFirstNgram)});
      rest = graph_.op("Where", {found, longer, number(0)});
    }
    Matrix table(ngrams.size() + 1, network_.input_dim);
    for (int32_t i = 0; i < ngrams.size(); ++i) ngrams.add_vector(i, 1, table.row(i));
    return graph_.op("Gather", {graph_.floats({table.rows(), table.cols()}, table.values()),
                                graph_.op("Squeeze", {row, graph_.list({2})})});
  }

  void set_values(int source, const Value& values) {
    const int longest = delays_[source];
    values_[source] = values;
    if (longest == 0) return;
    with_past_[source] = graph_.concat({recall(longest, network_.dim(source)), values}, 0);
    remember(graph_.slice(with_past_[source], 0, -longest, OnnxGraph::kEnd));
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

  Value add_layer(const Layer& layer, int index) {
    const LayerShape shape = network_.shape(layer);
    OnnxState state;
    if (shape.recurrent_dim > 0) state.recurrent = recall(shape.delay, shape.recurrent_dim);
    if (shape.cell_dim > 0) state.cells = recall(shape.delay, shape.cell_dim);
    Value values =
        add_onnx_layer(graph_, layer, fmt::format("layer{}", index), add_input(layer.input), state);
    if (shape.recurrent_dim > 0) remember(state.recurrent);
    if (shape.cell_dim > 0) remember(state.cells);
    return values;
  }

  OnnxGraph& graph_;
  const Network& network_;
  std::map<int, int> delays_;
  std::map<int, Value> values_, with_past_;  // by source
  Value state_;
  int64_t state_column_ = 0;
  Values next_state_;
};

}  // namespace

int64_t onnx_state_size(const Network& network) {
  int64_t size = network.ngrams.size() > 0 ? network.ngrams.order - 1 : 0;
  for (const auto& [source, delay] : longest_delays(network)) {
    size += int64_t{delay} * network.dim(source);
  }
  for (const Layer& layer : network.layers) {
    const LayerShape shape = network.shape(layer);
    size += int64_t{shape.delay} * (shape.recurrent_dim + shape.cell_dim);
  }
  return size;
}

OnnxNetworkResult add_onnx_network(OnnxGraph& graph, const Network& network, const Value& words,
                                   const Value& input, const Value& state) {
  return NetworkWriter(graph, network, state).run(words, input);
}

}  // namespace buna
