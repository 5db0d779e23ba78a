// Samples of any length in host memory: sequences lie end to end, a row for each step, with no
// padding. A second level may cut them further, as a document is cut into sentences.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/span.h"
#include "matrix/matrix.h"

namespace buna {

struct SequenceInfo {
  int id;
  int first_row, rows;
  int first_sub_sequence;  // 0 without a second level
  int length;              // in sub-sequences if there are any, else in rows
};

// Both lists are row offsets, from 0 to the number of rows.
struct SequenceLayout {
  std::vector<int32_t> starts;      // empty: every row is a sample
  std::vector<int32_t> sub_starts;  // empty: no second level. No sub-sequence is empty

  int levels() const { return starts.empty() ? 0 : sub_starts.empty() ? 1 : 2; }
  // The offsets of the shortest units: sub-sequences if there are any.
  const std::vector<int32_t>& innermost() const { return sub_starts.empty() ? starts : sub_starts; }

  // Throws Error unless the offsets rise from 0 to `rows` and every start is a sub-start too.
  void validate(int rows) const;
  // The layout once each innermost sequence has become one row. It has one level less.
  SequenceLayout degraded() const;
  // Longest first, so that the sequences that reach a time step are a prefix. Ties keep their
  // order.
  std::vector<SequenceInfo> longest_first() const;
};

// Some of a batch's sequences, sharing its memory. The offsets are the batch's own.
struct SequenceBatchView {
  View value, gradient;
  Span<int32_t> ids;
  Span<const int32_t> starts, sub_starts;
};

// Each field is either empty or has an entry for every row.
struct SequenceBatch {
  static constexpr int kNoDataId = -1;

  Matrix value, gradient;
  SparseMatrix sparse;
  std::vector<int32_t> ids;
  std::vector<std::string> strings;
  int frame_height = 0, frame_width = 0;  // if a row is an image
  int data_id = 0;
  SequenceLayout layout;

  int rows() const;
  // Sequences, or rows if there are none.
  int samples() const;

  // Keeps the memory.
  void clear();
  // Appends the samples [first, first + count) of `from`, and returns the number of their rows.
  // Throws Error if both have rows and their data ids differ.
  int append(const SequenceBatch& from, int first, int count, bool with_gradient = true);
  SequenceBatchView view(int first, int count);
};

SequenceBatch concatenate(Span<const SequenceBatch> batches, bool with_gradient);

// Row j of the sequence s is the row rows[starts[s] + j] of steps[j].
SequenceBatch gather_from_steps(Span<const SequenceBatch> steps, Span<const int32_t> rows,
                                Span<const int32_t> starts);

// The runs of neighbours with one data id. A batch with kNoDataId is always alone.
std::vector<Span<const SequenceBatch>> split_by_data_id(Span<const SequenceBatch> batches);

// The sum of all their values.
double sum_of_costs(Span<const SequenceBatch> batches);

}  // namespace buna
