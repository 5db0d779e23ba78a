#include "formats/kaldi/nnet3_file.h"

#include "formats/kaldi/graph.h"
#include "io/fields.h"
#include "nnet/config/xconfig.h"

namespace buna {
namespace {

// An xconfig starts with `input`, and an nnet3 config with a node or a component.
bool is_nnet3_config(std::string_view text) {
  for (std::string_view line : split_at(text, '\n')) {
    const std::string_view kind = take_field(&line);
    if (!kind.empty() && kind[0] != '#') return kind == "component" || ends_with(kind, "-node");
  }
  return false;
}

Network recognize(nnet3::Graph graph, const std::string& file_name) {
  return with_context(file_name, [&] { return nnet3::recognize_layers(std::move(graph)); });
}

}  // namespace

Network read_nnet3(KaldiReader& reader) {
  return recognize(nnet3::read_graph(reader), reader.input().name());
}

Network read_nnet3(const FileName& name) {
  return read_kaldi_file(name, [](KaldiReader& reader) { return read_nnet3(reader); });
}

void write_nnet3(const Network& network, KaldiWriter& writer) {
  const nnet3::Graph graph = with_context("not writing " + writer.output().name(), [&] {
    network.validate();
    return nnet3::expand_layers(network);
  });
  nnet3::write_graph(writer, graph);
}

void write_nnet3(const Network& network, const FileName& name, bool binary) {
  write_kaldi_file(name, binary, [&](KaldiWriter& writer) { write_nnet3(network, writer); });
}

Network parse_network_config(std::string_view text, const std::string& file_name, uint64_t seed) {
  if (!is_nnet3_config(text)) return parse_xconfig(text, file_name, seed);
  return recognize(nnet3::parse_graph_config(text, file_name, seed), file_name);
}

}  // namespace buna
