#include "formats/packed/packed_model.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/error.h"
#include "matrix/cpu/inference.h"

namespace buna {
namespace {

// Components one above the other.
Matrix stacked(const std::vector<ComponentSpec>& components) {
  std::vector<float> values;
  int rows = 0;
  for (const ComponentSpec& component : components) {
    rows += component.values.rows();
    values.insert(values.end(), component.values.values().begin(), component.values.values().end());
  }
  return {rows, components.front().values.cols(), std::move(values)};
}

ConstView last_column(ConstView matrix) { return matrix.col_range(matrix.cols - 1, 1); }

// Gives the layer's input, which meets the first columns of `weights`, to its affine transform and
// its word products.
void set_affine(const PackedNetwork& network, ConstView weights, ConstView bias,
                PackedLayer& layer) {
  Matrix rest(weights.rows, network.dim(layer.input));
  int col = 0, rest_cols = 0;
  for (const InputPart& part : std::exchange(layer.input, {})) {
    const ConstView block = weights.col_range(col, network.dim(part.front().source));
    col += block.cols;
    if (std::all_of(part.begin(), part.end(), [](const Term& term) { return term.source < 0; })) {
      layer.word_products.push_back({part, pack_weights(block)});
      continue;
    }
    for (int r = 0; r < block.rows; ++r) std::copy_n(block.row(r), block.cols, &rest(r, rest_cols));
    rest_cols += block.cols;
    layer.input.push_back(part);
  }
  layer.affine = pack_weights(rest.view().col_range(0, rest_cols), bias);
}

void pack_layer(const PackedNetwork& network, const FeedForwardSpec& spec, PackedLayer& layer) {
  layer.nonlinearity = nonlinearity_of(spec);
  layer.target_rms = spec.target_rms.value_or(0);
  if (!spec.affine) return;
  const ConstView values = spec.affine->values.view();
  set_affine(network, values, spec.has_bias ? last_column(values) : ConstView(), layer);
}

void pack_layer(const PackedNetwork& network, const LstmSpec& spec, PackedLayer& layer) {
  const Matrix gates = stacked(spec.gates);
  layer.recurrence = {
      spec.delay,
      spec.fast,
      spec.cell_truncation.scale,
      spec.recurrent_truncation.scale,
      pack_weights(gates.view().col_range(network.dim(layer.input), spec.recurrent_dim)),
      SharedArray<float>(stacked(spec.peepholes).values()),
      std::nullopt};
  if (spec.projection) {
    const ConstView values = spec.projection->values.view();
    layer.recurrence->projection =
        pack_weights(values.col_range(0, spec.cell_dim), last_column(values));
  }
  set_affine(network, gates.view(), last_column(gates.view()), layer);
}

void pack_layer(const PackedNetwork& /*network*/, const DropoutSpec& spec, PackedLayer& layer) {
  if (spec.inverted) return;
  for (InputPart& part : layer.input) {
    for (Term& term : part) term.scale *= 1 - spec.proportion;
  }
}

PackedNetwork pack_network(const NetworkSpec& spec) {
  PackedNetwork network{spec.input_dim, {}};
  const auto add_layer = [&](const InputSpec& input, int dim) -> PackedLayer& {
    PackedLayer& layer = network.layers.emplace_back();
    layer.dim = dim;
    layer.input = input;
    return layer;
  };
  int last = Term::kNetworkInput;
  for (const LayerSpec& from : spec.layers) {
    PackedLayer& layer = add_layer(from.input, spec.dim(++last));
    std::visit([&](const auto& kind) { pack_layer(network, kind, layer); }, from.kind);
  }
  const Term* output = only_term(spec.output);
  if (!output || output->source != last || last < 0) add_layer(spec.output, spec.output_dim());
  return network;
}

// `Weights` is const if `network` is.
template <typename Weights, typename Network>
std::vector<Weights*> collect_weights(Network& network) {
  std::vector<Weights*> found;
  for (auto& layer : network.layers) {
    if (layer.affine) found.push_back(&*layer.affine);
    for (auto& product : layer.word_products) found.push_back(&product.weights);
    if (!layer.recurrence) continue;
    found.push_back(&layer.recurrence->weights);
    if (layer.recurrence->projection) found.push_back(&*layer.recurrence->projection);
  }
  return found;
}

}  // namespace

int PackedNetwork::dim(const InputSpec& input) const {
  int total = 0;
  for (const InputPart& part : input) total += dim(part.front().source);
  return total;
}

std::vector<PackedWeights*> PackedNetwork::weights() {
  return collect_weights<PackedWeights>(*this);
}

std::vector<const PackedWeights*> PackedNetwork::weights() const {
  return collect_weights<const PackedWeights>(*this);
}

void PackedEmbedding::look_up(int32_t word, float* out) const {
  if (!has_features()) return cpu::combine_table_row(table, word, 1, 0, out);
  const int64_t begin = feature_offsets[word], end = feature_offsets[word + 1];
  const auto in_table = [&](int32_t feature) { return feature >= 0 && feature < table.rows; };
  if (begin < 0 || begin > end || end > static_cast<int64_t>(features.size()) ||
      !std::all_of(features.data() + begin, features.data() + end, in_table)) {
    fail("the packed model is damaged: the features of word {} are out of range", word);
  }
  std::fill_n(out, table.cols, 0.F);
  for (int64_t i = begin; i < end; ++i) {
    cpu::combine_table_row(table, features[i], feature_values[i], 1, out);
  }
}

void PackedEmbedding::look_up(int32_t first, View out) const {
  for (int r = 0; r < out.rows; ++r) look_up(first + r, out.row(r));
}

PackedEmbedding PackedEmbedding::expanded() const {
  if (!has_features()) return *this;
  Matrix words(vocab_size(), table.cols);
  look_up(0, words.view());
  return {pack_table(std::move(words)), {}, {}, {}};
}

PackedModel pack_model(const NetworkSpec& network, EmbeddingSpec embedding, int32_t bos,
                       int32_t eos) {
  PackedEmbedding words{pack_table(std::move(embedding.table)), {}, {}, {}};
  if (embedding.word_features) {
    words.feature_offsets = SharedArray<int32_t>(std::move(embedding.word_features->offsets));
    words.features = SharedArray<int32_t>(std::move(embedding.word_features->columns));
    words.feature_values = SharedArray<float>(std::move(embedding.word_features->values));
  }
  return {pack_network(network), std::move(words), bos, eos};
}

void compact(PackedModel& model, bool int8) {
  PackedEmbedding& words = model.embedding;
  const int64_t row_bytes = int64_t{words.table.cols} * (int8 ? 1 : 4);
  const auto feature_bytes = static_cast<int64_t>(8 * words.features.size());
  if (words.vocab_size() * row_bytes < 2 * (words.table.rows * row_bytes + feature_bytes)) {
    words = words.expanded();
  }
  if (!int8) return;
  for (PackedWeights* weights : model.network.weights()) *weights = quantize(*weights);
  model.embedding.table = quantize(model.embedding.table);
}

}  // namespace buna
