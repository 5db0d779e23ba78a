#include <set>
#include <utility>

#include "formats/kaldi/lstm_match.h"
#include "nnet/config/network_builder.h"
#include "nnet/layers/feed_forward.h"

namespace buna::nnet3 {
namespace {

// The place of a component in a feed-forward layer, or 0 if it has none.
int stage(Kind kind) {
  if (kind == Kind::kAffine || kind == Kind::kLinear) return 1;
  if (kind == Kind::kRelu || kind == Kind::kSigmoid || kind == Kind::kTanh) return 2;
  return kind == Kind::kNormalize ? 3 : 0;
}

// Adds a component to a feed-forward layer, or to one with no kind yet. Returns its role.
const char* add_stage(Component& component, Layer& layer) {
  const auto* so_far = layer.as<FeedForwardKind>();
  const auto kind = std::make_shared<FeedForwardKind>(so_far ? *so_far : FeedForwardKind());
  layer.kind = kind;
  for (const ActivationType& type : kActivationTypes) {
    if (type.kind != component.kind) continue;
    kind->nonlinearity = type.function;
    kind->self_repair = component.self_repair[0];
    return type.role;
  }
  switch (component.kind) {
    case Kind::kNormalize:
      kind->target_rms = component.target_rms;
      return "renorm";
    case Kind::kNoOp:
      return "no-op";
    default:
      kind->outputs = component.output_dim;
      kind->has_bias = component.kind == Kind::kAffine;
      layer.tensors.push_back(std::move(component.owned));
      return "affine";
  }
}

class Recognizer {
 public:
  explicit Recognizer(Graph& graph)
      : graph_(graph), index_(graph), builder_(index_.node("input").dim) {}

  Network run() {
    for (const Node& node : graph_.nodes) {
      if (auto lstm = take_lstm(index_, node)) keep(node, std::move(*lstm));
    }
    // Chains grow forward, so later stages wait for the earlier ones.
    for (int current = 0; current <= 3; ++current) {
      for (const Node& node : graph_.nodes) {
        if (node.form == Node::Form::kInput || node.form == Node::Form::kOutput) continue;
        if (claimed_.count(node.name) != 0) continue;
        if (stage(standalone_component(node).kind) == current) take_node(node);
      }
    }
    for (const Node& node : graph_.nodes) {
      if (found_.count(node.name) != 0) build(node.name, 0);
    }
    const Node& output = index_.node("output");
    build_sources(output.name, output.input, 0);
    return builder_.finish(output.input);
  }

 private:
  void keep(const Node& output, FoundLayer found) {
    for (const auto& [role, names] : found.layer.kaldi_names) claimed_.insert(names.node);
    found_.emplace(output.name, std::move(found));
  }

  Component& standalone_component(const Node& node) const {
    Component* component = index_.component(node);
    if (!component || (stage(component->kind) == 0 && component->kind != Kind::kDropout &&
                       component->kind != Kind::kBatchNorm && component->kind != Kind::kNoOp)) {
      fail("node {} ({}) is not part of a supported layer; docs/networks.md lists those", node.name,
           component ? type_of(*component).name : "a range");
    }
    return *component;
  }

  void take_node(const Node& node) {
    Component& component = standalone_component(node);
    FoundLayer found{node.input, {node.name, {}, nullptr}};
    found.layer.kaldi_test_mode = component.test_mode;
    std::string role = "dropout";
    if (component.kind == Kind::kDropout) {
      found.layer.kind = std::make_shared<DropoutKind>(component.dropout);
    } else if (component.kind == Kind::kBatchNorm) {
      role = "batchnorm";
      found.layer.kind = std::make_shared<BatchNormKind>(component.batch_norm);
      found.layer.tensors.push_back(std::move(component.owned));
    } else {
      if (continues_chain(node)) {
        found = std::move(found_.extract(node.input[0][0].source).mapped());
      }
      role = add_stage(component, found.layer);
      found.layer.name = layer_name(node.name, role);
    }
    found.layer.kaldi_names[role] = {node.name, node.component};
    keep(node, std::move(found));
  }

  // Whether `node` is the next stage of a feed-forward layer that nothing else reads.
  bool continues_chain(const Node& node) const {
    const Node& source = index_.node(node.input[0][0].source);
    const auto chain = found_.find(source.name);
    if (chain == found_.end() || node.input != plain_input(source.name) ||
        index_.reader_count(source) != 1 || !chain->second.layer.as<FeedForwardKind>()) {
      return false;
    }
    const int last = stage(index_.component(source)->kind);
    return last != 0 && last < stage(index_.component(node)->kind);
  }

  // Adds the layer that ends in node `name`, after those that it reads.
  void build(const std::string& name, int depth) {
    if (builder_.has(name)) return;
    if (!started_.insert(name).second) fail("node {} is in a loop that is not an LSTM's", name);
    if (depth > Network::kMaxLayers) {
      fail("node {}: there are too many layers; the limit is {}", name, Network::kMaxLayers);
    }
    FoundLayer& found = found_.at(name);
    build_sources(name, found.input, depth + 1);
    with_context("node " + name, [&] { builder_.add(name, found.input, std::move(found.layer)); });
  }

  void build_sources(const std::string& reader, const NamedInput& input, int depth) {
    for (const auto& part : input) {
      for (const NamedTerm& term : part) {
        if (term.source != "input" && found_.count(term.source) == 0) {
          fail("node {} reads {}, which is inside an LSTM", reader, term.source);
        }
        build(term.source, depth);
      }
    }
  }

  const Graph& graph_;
  GraphIndex index_;
  NetworkBuilder builder_;
  std::map<std::string, FoundLayer> found_;  // by the node that has the layer's value
  std::set<std::string> claimed_, started_;
};

}  // namespace

Network recognize_layers(Graph graph) { return Recognizer(graph).run(); }

}  // namespace buna::nnet3
