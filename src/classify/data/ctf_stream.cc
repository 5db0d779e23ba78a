#include "classify/data/ctf_stream.h"

#include <algorithm>
#include <limits>

#include "classify/data/dataset.h"

namespace buna {

int CtfStream::dim() const {
  const std::vector<int32_t>& columns = entries_.columns;
  if (dim_ > 0 || !sparse()) return dim_;
  return columns.empty() ? 1 : *std::max_element(columns.begin(), columns.end()) + 1;
}

void CtfStream::add_row(const LineReader& lines, std::string_view values) {
  const bool is_sparse = sparse_.value_or(values.find(':') != values.npos || trim(values).empty());
  is_sparse ? add_sparse_row(lines, values) : add_dense_row(lines, values);
  sparse_ = is_sparse;
  rows_ = checked_count(rows_ + size_t{1});
}

void CtfStream::add_dense_row(const LineReader& lines, std::string_view values) {
  const size_t start = dense_.size();
  for (std::string_view field; !(field = take_field(&values)).empty();) {
    dense_.push_back(lines.number<float>(field, "a number"));
  }
  const int count = checked_count(dense_.size() - start);
  if (dim_ == 0) dim_ = count;
  if (count != dim_) lines.fail("|{} has {} numbers, not {}", name_, count, dim_);
}

void CtfStream::add_sparse_row(const LineReader& lines, std::string_view values) {
  const int32_t limit = dim_ > 0 ? dim_ : std::numeric_limits<int32_t>::max();
  for (std::string_view field; !(field = take_field(&values)).empty();) {
    const size_t colon = field.find(':');
    if (colon == field.npos) {
      lines.fail("expected index:value in the sparse |{}, found {}", name_, in_quotes(field));
    }
    const int32_t index = lines.number<int32_t>(field.substr(0, colon), "an index");
    if (index < 0 || index >= limit) {
      lines.fail("the index {} of |{} is not from 0 to {}; see --input-dim and --target-dim", index,
                 name_, limit - 1);
    }
    entries_.add(index, lines.number<float>(field.substr(colon + 1), "a number"));
  }
  entries_.offsets.push_back(checked_count(entries_.columns.size()));
}

void CtfStream::keep_rows(int rows) {
  rows_ = rows;
  dense_.resize(sparse() ? 0 : static_cast<size_t>(rows) * dim_);
  entries_.offsets.resize(sparse() ? rows + 1 : 1);
  entries_.columns.resize(entries_.offsets.back());
  entries_.values.resize(entries_.offsets.back());
}

bool CtfStream::is_one_hot() const {
  if (!sparse()) return false;
  for (int r = 0; r < rows_; ++r) {
    if (entries_.offsets[r + 1] != r + 1 || entries_.values[r] != 1) return false;
  }
  return true;
}

Matrix CtfStream::take_dense() {
  if (!sparse()) return {rows_, dim_, std::move(dense_)};
  const SparseMatrix entries = take_sparse();
  Matrix matrix(rows_, entries.cols);
  for (int r = 0; r < rows_; ++r) {
    for (int i = entries.offsets[r]; i < entries.offsets[r + 1]; ++i) {
      matrix(r, entries.columns[i]) += entries.values[i];
    }
  }
  return matrix;
}

SparseMatrix CtfStream::take_sparse() {
  entries_.cols = dim();
  return std::exchange(entries_, {});
}

}  // namespace buna
