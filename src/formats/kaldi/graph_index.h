#pragma once

#include <map>
#include <string>

#include "formats/kaldi/graph.h"

namespace buna::nnet3 {

// Finds the nodes and components of a graph by name.
class GraphIndex {
 public:
  // Throws unless names are unique and defined, dimensions agree, each component has at most one
  // node, and the only input and output are named `input` and `output`.
  explicit GraphIndex(Graph& graph);

  const Node& node(const std::string& name) const { return *entry(name).node; }
  // Null unless the node applies a component.
  Component* component(const Node& node) const { return entry(node.name).component; }
  // The number of terms that read the node.
  int reader_count(const Node& node) const { return entry(node.name).reader_count; }
  int64_t dim(const NamedInput& input) const;

 private:
  struct Entry {
    const Node* node;
    Component* component = nullptr;
    int reader_count = 0;
  };

  const Entry& entry(const std::string& name) const;
  void attach_components(Graph& graph);
  int dim(const std::string& name) const;
  void check_input(const Node& node) const;

  std::map<std::string, Entry> entries_;
};

}  // namespace buna::nnet3
