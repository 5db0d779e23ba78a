// Samples of any length in host memory: sequences lie end to end, a row for each step, with no
// padding. A second level may cut them further, as a document is cut into sentences.
#pragma once

#include <cstdint>
#include <vector>

#include "matrix/matrix.h"

namespace buna {

// Both lists are row offsets, from 0 to the number of rows.
struct SequenceLayout {
  std::vector<int32_t> starts;      // empty: every row is a sample
  std::vector<int32_t> sub_starts;  // empty: no second level. No sub-sequence is empty

  int levels() const { return starts.empty() ? 0 : sub_starts.empty() ? 1 : 2; }
  // The offsets of the shortest units: sub-sequences if there are any.
  const std::vector<int32_t>& innermost() const { return sub_starts.empty() ? starts : sub_starts; }

  // The layout once each innermost sequence has become one row. It has one level less.
  SequenceLayout degraded() const;
};

// Each field is either empty or has an entry for every row.
struct SequenceBatch {
  Matrix value;
  SparseMatrix sparse;
  std::vector<int32_t> ids;
  SequenceLayout layout;

  int rows() const;
  // Sequences, or rows if there are none.
  int samples() const;

  // Keeps the memory.
  void clear();
  void append(const SequenceBatch& from, int sample);
};

}  // namespace buna
