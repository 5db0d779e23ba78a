#include "formats/kaldi/nnet3_file.h"

#include "base/error.h"
#include "formats/kaldi/graph.h"
#include "io/fields.h"
#include "matrix/matrix_io.h"
#include "nnet/config/xconfig.h"
#include "text/features/feature_matrix.h"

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

EmbeddingSpec read_embedding(const FileName& table, const FileName& word_features,
                             const Network& network, const std::string& network_name) {
  EmbeddingSpec spec{read_matrix(table), std::nullopt};
  if (!all_finite(spec.table.view())) fail("the embedding {} holds inf or nan", table.text);
  if (network.input_dim != spec.table.cols() || network.output_dim() != spec.table.cols()) {
    fail(
        "the embedding {} has dimension {}, but the network {} takes {} and gives {}; use the "
        "embedding that it was trained with",
        table.text, spec.table.cols(), network_name, network.input_dim, network.output_dim());
  }
  if (!word_features.text.empty()) {
    try {
      spec.word_features = read_word_features(word_features, spec.table.rows());
    } catch (const Error& error) {
      fail("{} (read as the word features of {})", error.what(), table.text);
    }
  }
  if (spec.vocab_size() < 2) fail("the embedding {} has no words", table.text);
  return spec;
}

}  // namespace buna
