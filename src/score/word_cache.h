#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "matrix/device_array.h"
#include "score/arithmetic.h"
#include "score/id_map.h"

namespace buna {

// The width of a row that holds many layers' values.
inline int checked_width(int64_t cols) {
  if (cols > int64_t{1} << 30) fail("the network is too wide to score");
  return static_cast<int>(cols);
}

// The embeddings and word products of recent input words. When it is full, it starts afresh.
class WordCache {
 public:
  // No call of find() has more than `most_words`.
  WordCache(const PackedModel& model, Arithmetic& arithmetic, int most_words);

  // Replaces each word by its row, which is valid until the next call. The row of word 0, which
  // stands before the first word, is zeros.
  void find(Span<int32_t> words);

  ConstView embeddings() const { return rows_.view().col_range(0, dim_); }
  ConstView products(const WordProduct& product) const {
    return rows_.view().col_range(columns_.at(&product), product.weights.outputs);
  }

 private:
  void compute(Span<const int32_t> words, View rows);

  Arithmetic& arithmetic_;
  int dim_;
  std::unordered_map<const WordProduct*, int> columns_;
  DeviceMatrix rows_;
  bool holds_all_;  // whether the whole vocabulary fits
  IdMap row_of_word_;
  int used_ = 1;
  std::vector<int32_t> missing_;
};

}  // namespace buna
