#include "classify/data/sequence_batch.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"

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

void append_rows(SequenceBatch& to, const SequenceBatch& from, int begin, int end,
                 bool with_gradient) {
  if (to.data_id != from.data_id && to.rows() > 0) {
    fail("batches with the data ids {} and {} cannot be joined", to.data_id, from.data_id);
  }
  to.data_id = from.data_id;
  to.frame_height = from.frame_height;
  to.frame_width = from.frame_width;
  append_matrix_rows(to.value, from.value, begin, end);
  if (with_gradient) append_matrix_rows(to.gradient, from.gradient, begin, end);
  append_range(to.ids, from.ids, begin, end);
  append_range(to.strings, from.strings, begin, end);
  to.sparse.cols = from.sparse.cols;
  if (from.sparse.rows() == 0) return;
  const Offsets& offsets = from.sparse.offsets;
  append_offsets(to.sparse.offsets, offsets_of(offsets, begin, end - begin));
  append_range(to.sparse.columns, from.sparse.columns, offsets[begin], offsets[end]);
  append_range(to.sparse.values, from.sparse.values, offsets[begin], offsets[end]);
}

int row_of(const SequenceLayout& layout, int sample) {
  return layout.starts.empty() ? sample : layout.starts[sample];
}

}  // namespace

void SequenceLayout::validate(int rows) const {
  for (const Offsets* offsets : {&starts, &sub_starts}) {
    if (offsets->empty()) continue;
    if (offsets->front() != 0 || offsets->back() != rows ||
        !std::is_sorted(offsets->begin(), offsets->end())) {
      fail("the offsets of sequences must rise from 0 to the number of rows, {}", rows);
    }
  }
  if (sub_starts.empty()) return;
  if (starts.empty()) fail("there are sub-sequences but no sequences");
  if (std::adjacent_find(sub_starts.begin(), sub_starts.end()) != sub_starts.end()) {
    fail("a sub-sequence is empty");
  }
  for (const int32_t start : starts) {
    if (sub_starts[index_of(sub_starts, start)] != start) {
      fail("a sequence starts at row {}, in the middle of a sub-sequence", start);
    }
  }
}

SequenceLayout SequenceLayout::degraded() const {
  SequenceLayout result;
  if (sub_starts.empty()) return result;
  for (const int32_t start : starts) result.starts.push_back(index_of(sub_starts, start));
  return result;
}

std::vector<SequenceInfo> SequenceLayout::longest_first() const {
  const Offsets counted = degraded().starts;
  std::vector<SequenceInfo> sequences;
  for (int id = 0; id + 1 < static_cast<int>(starts.size()); ++id) {
    const int rows = starts[id + 1] - starts[id];
    sequences.push_back(counted.empty() ? SequenceInfo{id, starts[id], rows, 0, rows}
                                        : SequenceInfo{id, starts[id], rows, counted[id],
                                                       counted[id + 1] - counted[id]});
  }
  std::stable_sort(
      sequences.begin(), sequences.end(),
      [](const SequenceInfo& a, const SequenceInfo& b) { return a.length > b.length; });
  return sequences;
}

int SequenceBatch::rows() const {
  return std::max({value.rows(), sparse.rows(), static_cast<int>(ids.size()),
                   static_cast<int>(strings.size())});
}

int SequenceBatch::samples() const {
  return layout.starts.empty() ? rows() : static_cast<int>(layout.starts.size()) - 1;
}

void SequenceBatch::clear() {
  clear_matrix(value);
  clear_matrix(gradient);
  sparse.offsets.assign(1, 0);
  sparse.columns.clear();
  sparse.values.clear();
  ids.clear();
  strings.clear();
  layout.starts.clear();
  layout.sub_starts.clear();
}

int SequenceBatch::append(const SequenceBatch& from, int first, int count, bool with_gradient) {
  BUNA_ASSERT(first >= 0 && count >= 0 && first + count <= from.samples());
  const int begin = row_of(from.layout, first), end = row_of(from.layout, first + count);
  append_rows(*this, from, begin, end, with_gradient);
  append_offsets(layout.starts, offsets_of(from.layout.starts, first, count));
  append_offsets(layout.sub_starts, offsets_within(from.layout.sub_starts, begin, end));
  return end - begin;
}

SequenceBatchView SequenceBatch::view(int first, int count) {
  BUNA_ASSERT(first >= 0 && count >= 0 && first + count <= samples());
  const int begin = row_of(layout, first), end = row_of(layout, first + count);
  const auto part = [&](Matrix& all) {
    return all.empty() ? View() : all.view().row_range(begin, end - begin);
  };
  return {part(value), part(gradient),
          ids.empty() ? Span<int32_t>() : Span<int32_t>(ids).subspan(begin, end - begin),
          offsets_of(layout.starts, first, count), offsets_within(layout.sub_starts, begin, end)};
}

SequenceBatch concatenate(Span<const SequenceBatch> batches, bool with_gradient) {
  SequenceBatch result;
  for (const SequenceBatch& batch : batches)
    result.append(batch, 0, batch.samples(), with_gradient);
  return result;
}

SequenceBatch gather_from_steps(Span<const SequenceBatch> steps, Span<const int32_t> rows,
                                Span<const int32_t> starts) {
  SequenceBatch result;
  result.layout.starts.assign(starts.begin(), starts.end());
  for (size_t s = 0; s + 1 < starts.size(); ++s) {
    for (int i = starts[s]; i < starts[s + 1]; ++i) {
      append_rows(result, steps[i - starts[s]], rows[i], rows[i] + 1, true);
    }
  }
  return result;
}

std::vector<Span<const SequenceBatch>> split_by_data_id(Span<const SequenceBatch> batches) {
  std::vector<Span<const SequenceBatch>> groups;
  for (size_t first = 0, end = 0; first < batches.size(); first = end) {
    const int id = batches[end++].data_id;
    while (id != SequenceBatch::kNoDataId && end < batches.size() && batches[end].data_id == id) {
      ++end;
    }
    groups.push_back(batches.subspan(first, end - first));
  }
  return groups;
}

double sum_of_costs(Span<const SequenceBatch> batches) {
  double sum = 0;
  for (const SequenceBatch& batch : batches) {
    sum = std::accumulate(batch.value.values().begin(), batch.value.values().end(), sum);
  }
  return sum;
}

}  // namespace buna
