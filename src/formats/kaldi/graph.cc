#include "formats/kaldi/graph.h"

#include "io/fields.h"

namespace buna::nnet3 {
namespace {

void take_input(Settings& settings, Node& node) {
  node.input_text = settings.require<std::string>("input");
  node.input = with_context("node " + node.name, [&] { return parse_descriptor(node.input_text); });
}

std::vector<Node> read_nodes(KaldiReader& reader) {
  if (!trim(reader.read_line()).empty()) reader.fail("expected a line break after <Nnet3>");
  std::vector<Node> nodes;
  while (true) {
    const std::string place = reader.where();
    std::string_view line = reader.read_line();
    const std::string_view kind = take_field(&line);
    if (kind.empty()) return nodes;
    with_context(place, [&] {
      Settings settings(line);
      nodes.push_back(parse_node(kind, settings));
      settings.finish();
    });
  }
}

// Says which node applies a component, and names the file unless the reader's message has.
[[noreturn]] void fail_in_component(KaldiReader& reader, const Graph& graph,
                                    const std::string& component, std::string_view message) {
  std::string place = "component " + component;
  for (const Node& node : graph.nodes) {
    if (node.component == component)
      place = fmt::format("component {} of node {}", component, node.name);
  }
  if (starts_with(message, reader.input().name() + ",")) fail("{} (in {})", message, place);
  reader.fail("{}: {}", place, message);
}

}  // namespace

Node parse_node(std::string_view kind, Settings& settings) {
  Node node;
  node.name = settings.require_name("name");
  if (kind == "input-node") {
    node.form = Node::Form::kInput;
    node.dim = settings.require_dim("dim");
  } else if (kind == "component-node") {
    node.component = settings.require_name("component");
    take_input(settings, node);
  } else if (kind == "dim-range-node") {
    node.form = Node::Form::kRange;
    node.input = plain_input(settings.require_name("input-node"));
    node.offset = settings.require<int>("dim-offset");
    node.dim = settings.require_dim("dim");
  } else if (kind == "output-node") {
    node.form = Node::Form::kOutput;
    take_input(settings, node);
    if (settings.take<std::string>("objective", "linear") != "linear") {
      fail("only objective=linear is supported");
    }
  } else {
    fail("{} is not a kind of node", in_quotes(kind));
  }
  return node;
}

std::string format_node(const Node& node, std::string_view extra) {
  if (node.form == Node::Form::kInput) {
    return fmt::format("input-node name={} dim={}", node.name, node.dim);
  }
  const std::string input =
      node.input_text.empty() ? format_descriptor(node.input) : node.input_text;
  if (node.form == Node::Form::kRange) {
    return fmt::format("dim-range-node name={} input-node={} dim-offset={} dim={}", node.name,
                       input, node.offset, node.dim);
  }
  if (node.form == Node::Form::kOutput) {
    return fmt::format("output-node name={} input={}{} objective=linear", node.name, input, extra);
  }
  return fmt::format("component-node name={} component={} input={}{}", node.name, node.component,
                     input, extra);
}

Graph read_graph(KaldiReader& reader) {
  Graph graph;
  reader.expect("<Nnet3>");
  graph.nodes = read_nodes(reader);
  reader.expect("<NumComponents>");
  for (int left = reader.read_size(); left > 0; --left) {
    reader.expect("<ComponentName>");
    const std::string name = reader.read_token();
    if (!is_valid_name(name)) reader.fail("{} cannot name a component", in_quotes(name));
    try {
      graph.components.push_back(read_component(reader, name));
    } catch (const Error& error) {
      fail_in_component(reader, graph, name, error.what());
    }
  }
  reader.expect("</Nnet3>");
  return graph;
}

void write_graph(KaldiWriter& writer, const Graph& graph) {
  writer.write_token("<Nnet3>");
  writer.write_bytes("\n");
  for (const Node& node : graph.nodes) writer.write_bytes(format_node(node) + "\n");
  writer.write_bytes("\n");
  writer.write_token("<NumComponents>");
  writer.write_int(static_cast<int>(graph.components.size()));
  writer.write_if_text("\n");
  for (const Component& component : graph.components) {
    writer.write_token("<ComponentName>");
    writer.write_token(component.name);
    write_component(writer, component);
    writer.write_if_text("\n");
  }
  writer.write_token("</Nnet3>");
}

}  // namespace buna::nnet3
