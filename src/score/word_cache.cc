#include "score/word_cache.h"

#include <algorithm>
#include <utility>

namespace buna {
namespace {

constexpr int kCacheFloats = 1 << 23;

}  // namespace

WordCache::WordCache(const Model& model, Arithmetic& arithmetic, std::vector<WordWeights> products,
                     int most_words)
    : arithmetic_(arithmetic),
      dim_(model.network.input_dim),
      products_(std::move(products)),
      rows_(arithmetic.device()) {
  int64_t cols = padded_stride(dim_);
  for (const WordWeights& stack : products_) {
    columns_.push_back(
        {checked_width(cols), static_cast<int>(stack.size()) * stack.front()->outputs});
    cols += padded_stride(columns_.back().count);
  }
  const int room = std::max(kCacheFloats / checked_width(cols), 2 * most_words + 1);
  holds_all_ = room >= model.input_count();
  rows_.resize(std::min(room, model.input_count()), checked_width(cols));
}

void WordCache::find(Span<int32_t> words) {
  if (!holds_all_ && used_ + static_cast<int>(words.size()) > rows_.view().rows) {
    row_of_word_.clear();
    used_ = 1;
  }
  missing_.clear();
  for (int32_t& word : words) {
    if (word == 0) continue;
    const int32_t fresh = used_ + static_cast<int>(missing_.size());
    const int32_t row = row_of_word_.find_or_add(word, fresh);
    if (row == fresh) missing_.push_back(word);
    word = row;
  }
  if (missing_.empty()) return;
  const View rows = rows_.view().row_range(used_, static_cast<int>(missing_.size()));
  used_ += rows.rows;
  compute(missing_, rows);
}

void WordCache::compute(Span<const int32_t> words, View rows) {
  const View embeddings = rows.col_range(0, dim_);
  arithmetic_.look_up(words, embeddings);
  for (size_t i = 0; i < products_.size(); ++i) {
    int col = columns_[i].first;
    for (const PackedWeights* weights : products_[i]) {
      arithmetic_.affine(*weights, embeddings, false, rows.col_range(col, weights->outputs));
      col += weights->outputs;
    }
  }
}

}  // namespace buna
