#include "rnnlm/word_vectors.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "matrix/cpu/scoring/inference.h"

namespace buna {

WordVectors WordVectors::of(EmbeddingSpec embedding) {
  WordVectors words{pack_table(std::move(embedding.table))};
  if (std::optional<SparseMatrix>& sparse = embedding.word_features) {
    words.feature_offsets = SharedArray<int32_t>(std::move(sparse->offsets));
    words.features = SharedArray<int32_t>(std::move(sparse->columns));
    words.feature_values = SharedArray<float>(std::move(sparse->values));
  }
  return words;
}

EmbeddingSpec WordVectors::editable() const {
  BUNA_ASSERT(!table.quantized());
  if (!has_features()) return {Matrix(table.view()), std::nullopt};
  return {Matrix(table.view()), SparseMatrix{table.rows,
                                             {feature_offsets.begin(), feature_offsets.end()},
                                             {features.begin(), features.end()},
                                             {feature_values.begin(), feature_values.end()}}};
}

void WordVectors::look_up(int32_t word, float* out) const {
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

Matrix WordVectors::all() const {
  Matrix words(vocab_size(), table.cols);
  for (int32_t word = 0; word < words.rows(); ++word) look_up(word, words.row(word));
  return words;
}

WordVectors WordVectors::expanded() const {
  return has_features() ? WordVectors{pack_table(all())} : *this;
}

void WordVectors::compact(bool int8) {
  const int64_t row_bytes = int64_t{table.cols} * (int8 ? 1 : 4);
  const auto feature_bytes = static_cast<int64_t>(8 * features.size());
  if (vocab_size() * row_bytes < 2 * (table.rows * row_bytes + feature_bytes)) *this = expanded();
  if (int8) table = quantize(table);
}

}  // namespace buna
