#include "formats/kaldi/graph_index.h"

#include <utility>

#include "base/log.h"

namespace buna::nnet3 {

GraphIndex::GraphIndex(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (!entries_.emplace(node.name, Entry{&node}).second)
      fail("two nodes are named {}", node.name);
    if ((node.form == Node::Form::kInput) != (node.name == "input") ||
        (node.form == Node::Form::kOutput) != (node.name == "output")) {
      fail("node {}: the one input must be named input, and the one output output", node.name);
    }
  }
  entry("input");
  entry("output");
  attach_components(graph);
  for (const Node& node : graph.nodes) {
    with_context("node " + node.name, [&] { check_input(node); });
    for (const auto& part : node.input) {
      for (const NamedTerm& term : part) ++entries_.at(term.source).reader_count;
    }
  }
}

int64_t GraphIndex::dim(const NamedInput& input) const {
  int64_t total = 0;
  for (const auto& part : input) {
    const int first = dim(part.front().source);
    for (const NamedTerm& term : part) {
      const int other = dim(term.source);
      if (other != first) fail("the terms of a sum have dimensions {} and {}", first, other);
    }
    total += first;
  }
  return total;
}

const GraphIndex::Entry& GraphIndex::entry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail("no node is named {}", name);
  return found->second;
}

void GraphIndex::attach_components(Graph& graph) {
  std::map<std::string, Component*> unused;
  for (Component& component : graph.components) {
    if (!unused.emplace(component.name, &component).second) {
      fail("two components are named {}", component.name);
    }
  }
  for (const Node& node : graph.nodes) {
    if (node.form != Node::Form::kComponent) continue;
    const auto found = unused.find(node.component);
    if (found == unused.end()) fail("node {}: no component is named {}", node.name, node.component);
    if (!found->second) fail("node {}: another node uses {} too", node.name, node.component);
    entries_.at(node.name).component = std::exchange(found->second, nullptr);
  }
  for (const auto& [name, component] : unused) {
    if (component) BUNA_WARN("Ignoring component {}, which no node uses", name);
  }
}

int GraphIndex::dim(const std::string& name) const {
  const Entry& source = entry(name);
  if (source.node->form == Node::Form::kOutput) fail("the output cannot be an input");
  return source.component ? source.component->output_dim : source.node->dim;
}

void GraphIndex::check_input(const Node& node) const {
  const int64_t given = dim(node.input);
  if (const Component* applied = component(node); applied && applied->input_dim != given) {
    fail("its input has dimension {}, but its component takes {}", given, applied->input_dim);
  }
  if (node.form == Node::Form::kRange && (node.offset < 0 || node.offset > given - node.dim)) {
    fail("the range is not within the {} dimensions of its input", given);
  }
}

}  // namespace buna::nnet3
