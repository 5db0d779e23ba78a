#pragma once

#include <cstdint>

#include "matrix/packed_weights.h"
#include "rnnlm/embedding.h"

namespace buna {

// A vector for each word: `table` itself or, with word features, their product with it. It is
// constant, so that copies share it and a mapped file can hold it.
struct WordVectors {
  PackedTable table;
  // Compressed sparse rows, or empty. A mapped file is checked only where it is read.
  SharedArray<int32_t> feature_offsets = {}, features = {};
  SharedArray<float> feature_values = {};

  static WordVectors of(EmbeddingSpec embedding);
  // A copy that can be changed and trained. The table must be in single precision.
  EmbeddingSpec editable() const;

  bool has_features() const { return !feature_offsets.empty(); }
  int32_t vocab_size() const {
    return has_features() ? static_cast<int32_t>(feature_offsets.size()) - 1 : table.rows;
  }
  void look_up(int32_t word, float* out) const;
  // Every word's.
  Matrix all() const;
  // The same vectors without features.
  WordVectors expanded() const;
  // Expands the features, which makes look-ups faster, unless they save half of the size.
  void compact(bool int8);
};

}  // namespace buna
