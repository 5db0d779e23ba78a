// A model as Kaldi sees it: named nodes, most of which apply a named component.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/kaldi/component.h"
#include "nnet/config/config_line.h"
#include "nnet/config/descriptor.h"

namespace buna::nnet3 {

struct Node {
  enum class Form { kInput, kComponent, kRange, kOutput };
  Form form = Form::kComponent;
  std::string name;
  std::string component;
  NamedInput input;
  std::string input_text;   // as it was written, if it was read
  int offset = 0, dim = 0;  // of a range; an input has only `dim`
};

struct Graph {
  std::vector<Node> nodes;  // in any order
  std::vector<Component> components;
};

// `kind` is the first word of the line.
Node parse_node(std::string_view kind, Settings& settings);
// `extra` goes after the input.
std::string format_node(const Node& node, std::string_view extra = {});

// Checks the form of the file, but not that its nodes fit together.
Graph read_graph(KaldiReader& reader);
void write_graph(KaldiWriter& writer, const Graph& graph);

// The graph that a config file describes, with new parameters.
Graph parse_graph_config(std::string_view text, const std::string& file_name, uint64_t seed);

// Groups nodes into layers by their structure, and refuses the first node that fits no layer.
Network recognize_layers(Graph graph);
// The inverse. The graph borrows the parameters of `network`, which must be valid.
Graph expand_layers(const Network& network);

}  // namespace buna::nnet3
