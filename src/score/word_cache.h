#pragma once

#include <cstdint>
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

// Weights, one above the other, that meet a part of a layer's input that reads only words.
using WordWeights = std::vector<const PackedWeights*>;

// The embeddings and word products of recent input words. When it is full, it starts afresh.
class WordCache {
 public:
  // No call of find() has more than `most_words`.
  WordCache(const Model& model, Arithmetic& arithmetic, std::vector<WordWeights> products,
            int most_words);

  // Replaces each word by its row, which is valid until the next call. The row of word 0, which
  // stands before the first word, is zeros.
  void find(Span<int32_t> words);

  ConstView embeddings() const { return rows_.view().col_range(0, dim_); }
  ConstView product(int index) const {
    return rows_.view().col_range(columns_[index].first, columns_[index].count);
  }

 private:
  struct Columns {
    int first, count;
  };

  void compute(Span<const int32_t> words, View rows);

  Arithmetic& arithmetic_;
  int dim_;
  std::vector<WordWeights> products_;
  std::vector<Columns> columns_;  // of each
  DeviceMatrix rows_;
  bool holds_all_;  // whether the whole vocabulary fits
  IdMap row_of_word_;
  int used_ = 1;
  std::vector<int32_t> missing_;
};

}  // namespace buna
