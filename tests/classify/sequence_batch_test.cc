#include "classify/data/sequence_batch.h"

#include <gmock/gmock.h>

#include <numeric>
#include <vector>

namespace buna {
namespace {

using testing::ElementsAre;

// Two documents of two and three sentences. Every field of a row holds its number.
SequenceBatch documents() {
  SequenceBatch batch;
  batch.value = Matrix(9, 1);
  std::iota(batch.value.values().begin(), batch.value.values().end(), 0.F);
  batch.sparse.cols = 9;
  for (int row = 0; row < 9; ++row) {
    batch.ids.push_back(row);
    batch.sparse.add(row, 1);
    batch.sparse.end_row();
  }
  batch.layout = {{0, 5, 9}, {0, 2, 5, 6, 8, 9}};
  return batch;
}

TEST(SequenceBatch, CopiesSequencesAndRebasesTheirOffsets) {
  SequenceBatch copy = documents();
  copy.clear();
  copy.append(documents(), 1);
  EXPECT_THAT(copy.layout.starts, ElementsAre(0, 4));
  EXPECT_THAT(copy.layout.sub_starts, ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(copy.value.values(), ElementsAre(5, 6, 7, 8));
  EXPECT_THAT(copy.ids, ElementsAre(5, 6, 7, 8));
  EXPECT_THAT(copy.sparse.offsets, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(copy.sparse.columns, ElementsAre(5, 6, 7, 8));
}

TEST(SequenceLayout, Degrades) {
  const SequenceLayout layout = documents().layout;
  EXPECT_THAT(layout.degraded().starts, ElementsAre(0, 2, 5));
  EXPECT_EQ(layout.degraded().degraded().levels(), 0);
}

}  // namespace
}  // namespace buna
