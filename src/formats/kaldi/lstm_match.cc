#include "formats/kaldi/lstm_match.h"

#include <algorithm>
#include <set>
#include <utility>

#include "formats/kaldi/lstm_pattern.h"
#include "io/fields.h"

namespace buna::nnet3 {
namespace {

// Matches in two passes. The first walks back from the output and gives each role of the pattern a
// node, whatever the sizes and delays. The second reads those numbers off the nodes, and checks
// that the pattern made with them is the graph exactly.
class LstmMatcher {
 public:
  LstmMatcher(const GraphIndex& graph, const LstmShape& shape, const LstmPattern& pattern)
      : graph_(graph), shape_(shape), pattern_(pattern) {}

  std::optional<FoundLayer> take(const Node& output) {
    if (!bind(pattern_.output, output) || !measure() || !is_exact()) return std::nullopt;
    FoundLayer found{input_, {layer_name(output.name, pattern_.output), {}, nullptr}};
    found.layer.kind = std::make_shared<LstmKind>(take_components(found.layer.tensors));
    found.layer.kaldi_names = names_;
    return found;
  }

 private:
  template <typename Item>
  static const Item& named(const std::vector<Item>& items, const std::string& name) {
    return *std::find_if(items.begin(), items.end(),
                         [&](const Item& item) { return item.name == name; });
  }

  bool bind(const std::string& role, const Node& node) {
    if (names_.count(role) != 0) return names_[role].node == node.name;
    const Node& wanted = named(pattern_.nodes, role);
    if (node.form != wanted.form) return false;
    if (Component* component = graph_.component(node)) {
      if (component->kind != named(pattern_.slots, wanted.component).kind) return false;
      components_[wanted.component] = component;
    }
    names_[role] = {node.name, node.component};

    if (wanted.input.front().front().source == LstmPattern::kInput) {
      if (node.input.size() < 2) return false;
      input_.assign(node.input.begin(), node.input.end() - 1);
      shape_.delay = node.input.back().front().delay;
      return bind_sum(wanted.input.back(), node.input.back());
    }
    return std::equal(wanted.input.begin(), wanted.input.end(), node.input.begin(),
                      node.input.end(), [&](auto& a, auto& b) { return bind_sum(a, b); });
  }

  bool bind_sum(const std::vector<NamedTerm>& wanted, const std::vector<NamedTerm>& sum) {
    return std::equal(wanted.begin(), wanted.end(), sum.begin(), sum.end(),
                      [&](auto& a, auto& b) { return bind(a.source, graph_.node(b.source)); });
  }

  bool measure() {
    shape_.cell_dim = components_.at(pattern_.slots[1].name)->owned.values.cols();
    const Node& gate = graph_.node(names_.at(shape_.fast ? "W_all" : "i1_t").node);
    shape_.recurrent_dim = static_cast<int>(graph_.dim({gate.input.back()}));
    // There are no cells if another match has taken the parameters.
    return shape_.delay > 0 && shape_.cell_dim > 0 && shape_.recurrent_dim > 0 &&
           std::max(shape_.cell_dim, shape_.recurrent_dim) <= Network::kMaxDim;
  }

  bool is_exact() const {
    std::set<std::string> distinct;
    for (const Node& wanted : LstmPattern(shape_).nodes) {
      const Node& node = graph_.node(names_.at(wanted.name).node);
      if (!distinct.insert(node.name).second || node.offset != wanted.offset ||
          node.dim != wanted.dim || node.input != instantiate_input(wanted, input_, names_)) {
        return false;
      }
    }
    return true;
  }

  LstmKind take_components(std::vector<Tensor>& tensors) {
    LstmKind lstm;
    lstm.fast = shape_.fast;
    lstm.cell_dim = shape_.cell_dim;
    lstm.recurrent_dim = shape_.recurrent_dim;
    lstm.delay = shape_.delay;
    tensors.resize(lstm.gate_tensors() + lstm.peephole_tensors() + (shape_.projected ? 1 : 0));
    for (const Slot& slot : pattern_.slots) {
      Component& component = *components_.at(slot.name);
      if (is_trainable(slot.kind))
        tensors[tensor_index(lstm, slot)] = std::exchange(component.owned, {});
      if (slot.kind == Kind::kLstmNonlinearity) {
        std::copy_n(component.self_repair, 5, lstm.self_repair);
      } else if (slot.kind == Kind::kSigmoid || slot.kind == Kind::kTanh) {
        lstm.self_repair[slot.index] = component.self_repair[0];
      } else if (slot.kind == Kind::kTruncation) {
        if (slot.index == Slot::kCell) lstm.cell_truncation = component.truncation;
        if (slot.index == Slot::kRecurrent || lstm.fast)
          lstm.recurrent_truncation = component.truncation;
      }
    }
    if (shape_.projected) lstm.projection_dim = tensors.back().values.rows();
    return lstm;
  }

  const GraphIndex& graph_;
  LstmShape shape_;
  const LstmPattern& pattern_;
  std::map<std::string, KaldiNames> names_;
  std::map<std::string, Component*> components_;  // by slot
  NamedInput input_;
};

}  // namespace

std::optional<FoundLayer> take_lstm(const GraphIndex& graph, const Node& output) {
  static constexpr LstmShape kShapes[] = {{true, true}, {true, false}, {false, true}, {}};
  static const std::vector<LstmPattern> kPatterns(std::begin(kShapes), std::end(kShapes));
  for (size_t i = 0; i < kPatterns.size(); ++i) {
    if (auto found = LstmMatcher(graph, kShapes[i], kPatterns[i]).take(output)) return found;
  }
  return std::nullopt;
}

std::string layer_name(const std::string& name, const std::string& role) {
  return ends_with(name, "." + role) ? name.substr(0, name.size() - role.size() - 1) : name;
}

}  // namespace buna::nnet3
