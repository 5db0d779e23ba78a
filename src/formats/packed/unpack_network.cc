#include "formats/packed/unpack_network.h"

#include <algorithm>

#include "base/error.h"

namespace buna {
namespace {

// `values` cut into as many equal runs of rows as there are names.
std::vector<ComponentSpec> components(const std::string& layer, ConstView values,
                                      const std::vector<const char*>& names) {
  std::vector<ComponentSpec> result(names.size());
  const int rows = values.rows / static_cast<int>(names.size());
  int first = 0;
  for (size_t i = 0; i < names.size(); ++i, first += rows) {
    result[i].name = fmt::format("{}.{}", layer, names[i]);
    result[i].values = Matrix(values.row_range(first, rows));
    result[i].natural_gradient.emplace();
  }
  return result;
}

LstmSpec unpack_lstm(const std::string& name, const PackedRecurrence& packed, const Matrix& gates) {
  using Names = std::vector<const char*>;
  LstmSpec lstm;
  lstm.fast = packed.joint;
  lstm.cell_dim = packed.cells();
  lstm.recurrent_dim = packed.weights.inputs;
  lstm.delay = packed.delay;
  lstm.cell_truncation.scale = packed.cell_scale;
  lstm.recurrent_truncation.scale = packed.recurrent_scale;
  lstm.gates = components(name, gates.view(),
                          lstm.fast ? Names{"W_all"} : Names{"W_i", "W_f", "W_c", "W_o"});
  lstm.peepholes = components(name, {packed.peepholes.data(), 3, lstm.cell_dim, lstm.cell_dim},
                              lstm.fast ? Names{"lstm_nonlin"} : Names{"w_i", "w_f", "w_o"});
  if (packed.projection) {
    lstm.projection =
        components(name, unpack(*packed.projection).view(), {lstm.fast ? "W_rp" : "W_rp.m"})
            .front();
  }
  return lstm;
}

LayerSpec unpack_layer(const std::string& name, const PackedLayer& packed) {
  LayerSpec layer{name, whole_input(packed), {}};
  if (const auto& lstm = packed.recurrence) {
    layer.kind = unpack_lstm(name, *lstm, whole_affine(packed, &lstm->weights));
    return layer;
  }
  FeedForwardSpec plain;
  if (packed.affine) {
    plain.affine = components(name, whole_affine(packed).view(), {"affine"}).front();
  }
  if (packed.nonlinearity != Nonlinearity::kNone) plain.activation = {packed.nonlinearity, {}};
  if (packed.target_rms != 0) plain.target_rms = packed.target_rms;
  layer.kind = std::move(plain);
  return layer;
}

}  // namespace

InputSpec whole_input(const PackedLayer& layer) {
  InputSpec input = layer.input;
  for (const WordProduct& product : layer.word_products) input.push_back(product.terms);
  return input;
}

Matrix whole_affine(const PackedLayer& layer, const PackedWeights* more) {
  std::vector<const PackedWeights*> pieces{&layer.affine.value()};
  for (const WordProduct& product : layer.word_products) pieces.push_back(&product.weights);
  if (more) pieces.push_back(more);
  int inputs = 0;
  for (const PackedWeights* piece : pieces) inputs += piece->inputs;
  Matrix all(pieces.front()->outputs, inputs + 1);
  int col = 0;
  for (const PackedWeights* piece : pieces) {
    const Matrix values = unpack(*piece);
    for (int r = 0; r < all.rows(); ++r) {
      std::copy_n(values.row(r), piece->inputs, &all(r, col));
      all(r, inputs) += values(r, piece->inputs);
    }
    col += piece->inputs;
  }
  return all;
}

NetworkSpec unpack_network(const PackedNetwork& packed) {
  const auto count = static_cast<int>(packed.layers.size());
  NetworkSpec network{packed.input_dim, {}, {{Term{count - 1}}}};
  for (int i = 1; i <= count; ++i) {
    network.layers.push_back(
        unpack_layer(i == count ? "output" : fmt::format("layer{}", i), packed.layers[i - 1]));
  }
  network.validate();
  return network;
}

}  // namespace buna
