#include <algorithm>
#include <set>
#include <utility>

#include "formats/kaldi/lstm_pattern.h"
#include "formats/kaldi/nnet3_file.h"
#include "nnet/layers/feed_forward.h"

namespace buna::nnet3 {
namespace {

// Hands out names that Kaldi accepts, each once.
class NameSpace {
 public:
  std::string claim(const std::string& wish) {
    const std::string base = is_valid_name(wish) ? wish : "unnamed";
    std::string name = base;
    for (int n = 2; !taken_.insert(name).second; ++n) name = fmt::format("{}-{}", base, n);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

Component make_component(Kind kind, int dim) {
  Component component;
  component.kind = kind;
  component.input_dim = component.output_dim = dim;
  return component;
}

Component borrow(Kind kind, const Tensor& parameters) {
  Component component = make_component(kind, 0);
  component.borrowed = &parameters;
  component.set_dims_from_parameters();
  return component;
}

Component slot_component(const Layer& layer, const LstmKind& lstm, const Slot& slot) {
  Component component = is_trainable(slot.kind)
                            ? borrow(slot.kind, layer.tensors[tensor_index(lstm, slot)])
                            : make_component(slot.kind, lstm.cell_dim);
  if (slot.kind == Kind::kLstmNonlinearity) {
    std::copy_n(lstm.self_repair, 5, component.self_repair);
  } else if (slot.kind == Kind::kSigmoid || slot.kind == Kind::kTanh) {
    component.self_repair[0] = lstm.self_repair[slot.index];
  } else if (slot.kind == Kind::kProduct) {
    component.input_dim *= 2;
  } else if (slot.kind == Kind::kTruncation) {
    const bool cell = slot.index == Slot::kCell;
    component.truncation = cell ? lstm.cell_truncation : lstm.recurrent_truncation;
    component.input_dim = component.output_dim =
        (cell ? lstm.cell_dim : 0) + (!cell || lstm.fast ? lstm.recurrent_dim : 0);
  }
  return component;
}

bool has_squared_relu(const Layer& layer) {
  const auto* kind = layer.as<FeedForwardKind>();
  return kind && kind->nonlinearity == Nonlinearity::kSquaredRelu;
}

// Calls visit() on the layer's kind and returns true, if Kaldi has such layers.
template <typename Visit>
bool visit_kaldi_kind(const Layer& layer, const Visit& visit) {
  if (has_squared_relu(layer)) return false;
  const auto visit_if = [&](const auto* kind) {
    if (kind) visit(*kind);
    return kind != nullptr;
  };
  return visit_if(layer.as<FeedForwardKind>()) || visit_if(layer.as<LstmKind>()) ||
         visit_if(layer.as<DropoutKind>()) || visit_if(layer.as<BatchNormKind>());
}

class Expander {
 public:
  explicit Expander(const Network& network) : network_(network) {}

  Graph run() {
    for (const Tensor* parameters : network_.tensors()) {
      trainable_names_[parameters] = component_names_.claim(parameters->name);
    }
    const std::string output = node_names_.claim("output");
    value_nodes_.push_back(node_names_.claim("input"));
    add_node(Node::Form::kInput, value_nodes_[0], {}).dim = network_.input_dim;
    for (const Layer& layer : network_.layers) {
      if (visit_kaldi_kind(layer, [&](const auto& kind) { expand(layer, kind); })) continue;
      fail("the layer {} is of the kind {}, which has no form in Kaldi", layer.name,
           has_squared_relu(layer) ? "squared-relu" : layer.kind->names().stored);
    }
    add_node(Node::Form::kOutput, output, named(network_.output));
    return std::move(graph_);
  }

 private:
  void expand(const Layer& layer, const FeedForwardKind& spec) {
    const int dim = layer.dim;
    std::vector<std::pair<std::string, Component>> stages;
    if (spec.outputs > 0) {
      stages.emplace_back("affine",
                          borrow(spec.has_bias ? Kind::kAffine : Kind::kLinear, layer.tensors[0]));
    }
    for (const ActivationType& type : kActivationTypes) {
      if (type.function != spec.nonlinearity) continue;
      stages.emplace_back(type.role, make_component(type.kind, dim));
      stages.back().second.self_repair[0] = spec.self_repair;
    }
    if (spec.target_rms) {
      stages.emplace_back("renorm", make_component(Kind::kNormalize, dim));
      stages.back().second.target_rms = *spec.target_rms;
    }
    if (stages.empty()) stages.emplace_back("no-op", make_component(Kind::kNoOp, dim));

    NamedInput input = named(layer.input);
    for (auto& [role, component] : stages) {
      std::string usual = stages.size() == 1 ? layer.name : layer.name + "." + role;
      if (component.borrowed) usual = component.borrowed->name;
      input = plain_input(add_stage(layer, role, usual, std::move(component), input));
    }
    value_nodes_.push_back(graph_.nodes.back().name);
  }

  void expand(const Layer& layer, const DropoutKind& spec) {
    Component component = make_component(Kind::kDropout, layer.dim);
    component.test_mode = layer.kaldi_test_mode;
    component.dropout = spec;
    value_nodes_.push_back(
        add_stage(layer, "dropout", layer.name, std::move(component), named(layer.input)));
  }

  void expand(const Layer& layer, const BatchNormKind& spec) {
    Component component = make_component(Kind::kBatchNorm, layer.dim);
    component.batch_norm = spec;
    component.borrowed = &layer.tensors.front();
    component.test_mode = layer.kaldi_test_mode;
    value_nodes_.push_back(
        add_stage(layer, "batchnorm", layer.name, std::move(component), named(layer.input)));
  }

  void expand(const Layer& layer, const LstmKind& lstm) {
    const LstmPattern pattern(
        {lstm.fast, lstm.projection_dim > 0, lstm.cell_dim, lstm.recurrent_dim, lstm.delay});
    const std::string prefix = layer.name + ".";
    std::map<std::string, KaldiNames> names;
    std::map<std::string, std::string> role_of_slot;
    for (const Node& node : pattern.nodes) {
      names[node.name] =
          wished_names(layer, node.name, {prefix + node.name, prefix + node.component});
      names[node.name].node = node_names_.claim(names[node.name].node);
      role_of_slot[node.component] = node.name;
    }
    for (const Slot& slot : pattern.slots) {
      std::string& name = names.at(role_of_slot.at(slot.name)).component;
      name = add_component(name, slot_component(layer, lstm, slot));
    }
    const NamedInput input = named(layer.input);
    for (const Node& role : pattern.nodes) {
      const KaldiNames& own = names.at(role.name);
      Node& node = add_node(role.form, own.node, instantiate_input(role, input, names));
      if (role.form == Node::Form::kComponent) node.component = own.component;
      node.offset = role.offset;
      node.dim = role.dim;
    }
    value_nodes_.push_back(names.at(pattern.output).node);
  }

  static KaldiNames wished_names(const Layer& layer, const std::string& role,
                                 const KaldiNames& usual) {
    const auto kept = layer.kaldi_names.find(role);
    return kept == layer.kaldi_names.end() ? usual : kept->second;
  }

  // Returns the name of the new node.
  std::string add_stage(const Layer& layer, const std::string& role, const std::string& usual,
                        Component component, const NamedInput& input) {
    const KaldiNames wish = wished_names(layer, role, {usual, usual});
    Node& node = add_node(Node::Form::kComponent, node_names_.claim(wish.node), input);
    node.component = add_component(wish.component, std::move(component));
    return node.name;
  }

  // Returns the name that it got.
  std::string add_component(const std::string& wish, Component component) {
    component.name =
        component.borrowed ? trainable_names_.at(component.borrowed) : component_names_.claim(wish);
    return graph_.components.emplace_back(std::move(component)).name;
  }

  Node& add_node(Node::Form form, const std::string& name, NamedInput input) {
    Node& node = graph_.nodes.emplace_back();
    node.form = form;
    node.name = name;
    node.input = std::move(input);
    return node;
  }

  NamedInput named(const InputSpec& input) const {
    NamedInput result;
    for (const InputPart& part : input) {
      auto& sum = result.emplace_back();
      for (const Term& term : part) {
        sum.push_back({value_nodes_[term.source + 1], term.delay, term.scale, term.delay > 0});
      }
    }
    return result;
  }

  const Network& network_;
  Graph graph_;
  NameSpace node_names_, component_names_;
  std::map<const Tensor*, std::string> trainable_names_;
  std::vector<std::string> value_nodes_;  // of the input, then of each layer
};

}  // namespace

Graph expand_layers(const Network& network) {
  if (network.ngrams.order > 1) fail("its input has n-grams, which Kaldi has no form for");
  return Expander(network).run();
}

}  // namespace buna::nnet3

namespace buna {

bool has_nnet3_form(const Network& network) {
  if (network.ngrams.order > 1) return false;
  return std::all_of(network.layers.begin(), network.layers.end(), [](const Layer& layer) {
    return nnet3::visit_kaldi_kind(layer, [](const auto& /*kind*/) {});
  });
}

}  // namespace buna
