#include "formats/packed/network_file.h"

#include <utility>

#include "formats/packed/transfer.h"
#include "nnet/packing.h"

namespace buna {
namespace {

constexpr const char* kNetworkFormat = "buna-network";
constexpr int kNetworkVersion = 2;  // 1 has no n-grams

void transfer_options(Transfer& file, const Transfer::Path& path, const OptionFields& fields) {
  const std::string text = file.agreed(path / "options", format_fields(fields));
  if (file.reads()) parse_fields(text, fields);
}

void transfer_tensor(Transfer& file, const Transfer::Path& path, Tensor& tensor) {
  file.value(path / "name", tensor.name);
  if (file.agreed(path / "natural_gradient", tensor.natural_gradient.has_value()) && file.reads()) {
    tensor.natural_gradient.emplace();
  }
  transfer_options(file, path, tensor.fields());
  const std::string name = "network/" + tensor.name;
  for (size_t i = 0, count = file.count(path / "pieces", tensor.pieces); i < count; ++i) {
    file.weights(path / "pieces" / i, fmt::format("{}/{}/", name, i), tensor.pieces[i]);
  }
  if (!tensor.pieces.empty()) return;
  const int rows = file.agreed(path / "rows", tensor.values.rows());
  file.matrix(name, rows, file.agreed(path / "cols", tensor.values.cols()), tensor.values);
}

std::shared_ptr<LayerKind> new_kind(const std::string& name) {
  for (const std::shared_ptr<LayerKind>& kind : all_layer_kinds()) {
    if (kind->names().stored == name) return kind;
  }
  fail("a layer is of the kind {}, which only a newer Buna may know", in_quotes(name));
}

void transfer_layer(Transfer& file, const Transfer::Path& path, Layer& layer) {
  file.value(path / "name", layer.name);
  const std::string kind =
      file.agreed(path / "kind", std::string(layer.kind ? layer.kind->names().stored : ""));
  if (file.reads()) layer.kind = new_kind(kind);
  transfer_options(file, path, layer.kind->fields());
  file.input(path / "input", layer.input);
  for (size_t i = 0, count = file.count(path / "tensors", layer.tensors); i < count; ++i) {
    transfer_tensor(file, path / "tensors" / i, layer.tensors[i]);
  }
}

void transfer_ngrams(Transfer& file, int dim, InputNgrams& ngrams) {
  const Transfer::Path path("/ngrams");
  if (file.reads() ? !file.contains(path) : ngrams.order == 1) return;
  file.value(path / "order", ngrams.order);
  file.table("ngrams", dim, ngrams.vectors);
  file.tensor("ngrams.keys", {ngrams.vectors.rows}, ngrams.keys);
}

}  // namespace

void transfer_network(Transfer& file, Network& network) {
  const Transfer::Path path("/layers");
  file.value(Transfer::Path("/dim"), network.input_dim);
  check_range("the input dimension", network.input_dim, 1, Network::kMaxDim);
  std::vector<Layer> read;
  std::vector<Layer>& layers = file.reads() ? read : network.layers;
  for (size_t i = 0, count = file.count(path, layers); i < count; ++i) {
    transfer_layer(file, path / i, layers[i]);
    if (file.reads()) network.add(std::move(layers[i]));
  }
  file.input(Transfer::Path("/output"), network.output);
  transfer_ngrams(file, network.input_dim, network.ngrams);
}

void write_network_file(Network network, const std::string& path) {
  with_context("not writing " + path, [&] { network.validate(); });
  SafetensorsWriter writer;
  Transfer file(writer);
  transfer_network(file, network);
  file.write(path, kNetworkFormat, kNetworkVersion);
}

Network read_network_file(const std::string& path) {
  SafetensorsReader reader(path);
  reader.version(kNetworkFormat, kNetworkVersion, "a network");
  reader.verify();
  return read_or_call_damaged(path, [&] {
    Network network;
    Transfer file(reader);
    transfer_network(file, network);
    network.validate();
    unpack(network);
    return network;
  });
}

}  // namespace buna
