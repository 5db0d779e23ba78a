#include "classify/data/sequence_batch.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/span.h"

namespace buna {
namespace {

using Offsets = std::vector<int32_t>;

int index_of(const Offsets& offsets, int32_t row) {
  return static_cast<int>(std::lower_bound(offsets.begin(), offsets.end(), row) - offsets.begin());
}

// The offsets of the sub-sequences within the rows [begin, end), and the end.
Span<const int32_t> offsets_within(const Offsets& offsets, int begin, int end) {
  if (offsets.empty()) return {};
  const int first = index_of(offsets, begin);
  return Span<const int32_t>(offsets).subspan(first, index_of(offsets, end) - first + 1);
}

Span<const int32_t> offsets_of(const Offsets& offsets, int first, int count) {
  if (offsets.empty()) return {};
  return Span<const int32_t>(offsets).subspan(first, count + 1);
}

// Makes `more` go on where `offsets` ends.
void append_offsets(Offsets& offsets, Span<const int32_t> more) {
  if (more.empty()) return;
  if (offsets.empty()) offsets.push_back(0);
  const int32_t shift = offsets.back() - more[0];
  for (size_t i = 1; i < more.size(); ++i) offsets.push_back(more[i] + shift);
}

template <typename T>
void append_range(std::vector<T>& to, const std::vector<T>& from, int64_t begin, int64_t end) {
  if (!from.empty()) to.insert(to.end(), from.begin() + begin, from.begin() + end);
}

void append_matrix_rows(Matrix& to, const Matrix& from, int begin, int end) {
  if (from.empty()) return;
  std::vector<float> values = std::move(to.values());
  append_range(values, from.values(), int64_t{begin} * from.cols(), int64_t{end} * from.cols());
  to = Matrix(to.rows() + end - begin, from.cols(), std::move(values));
}

void clear_matrix(Matrix& matrix) {
  std::vector<float> values = std::move(matrix.values());
  values.clear();
  matrix = Matrix(0, matrix.cols(), std::move(values));
}

int row_of(const SequenceLayout& layout, int sample) {
  return layout.starts.empty() ? sample : layout.starts[sample];
}

}  // namespace

SequenceLayout SequenceLayout::degraded() const {
  SequenceLayout result;
  if (sub_starts.empty()) return result;
  for (const int32_t start : starts) result.starts.push_back(index_of(sub_starts, start));
  return result;
}

int SequenceBatch::rows() const {
  return std::max({value.rows(), sparse.rows(), static_cast<int>(ids.size())});
}

int SequenceBatch::samples() const {
  return layout.starts.empty() ? rows() : static_cast<int>(layout.starts.size()) - 1;
}

void SequenceBatch::clear() {
  clear_matrix(value);
  sparse.offsets.assign(1, 0);
  sparse.columns.clear();
  sparse.values.clear();
  ids.clear();
  layout.starts.clear();
  layout.sub_starts.clear();
}

void SequenceBatch::append(const SequenceBatch& from, int sample) {
  BUNA_ASSERT(sample >= 0 && sample < from.samples());
  const int begin = row_of(from.layout, sample), end = row_of(from.layout, sample + 1);
  append_offsets(layout.starts, offsets_of(from.layout.starts, sample, 1));
  append_offsets(layout.sub_starts, offsets_within(from.layout.sub_starts, begin, end));
  append_matrix_rows(value, from.value, begin, end);
  append_range(ids, from.ids, begin, end);
  sparse.cols = from.sparse.cols;
  if (from.sparse.rows() == 0) return;
  const Offsets& offsets = from.sparse.offsets;
  append_offsets(sparse.offsets, offsets_of(offsets, begin, end - begin));
  append_range(sparse.columns, from.sparse.columns, offsets[begin], offsets[end]);
  append_range(sparse.values, from.sparse.values, offsets[begin], offsets[end]);
}

}  // namespace buna
