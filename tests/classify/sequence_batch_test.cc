#include "classify/data/sequence_batch.h"

#include <gmock/gmock.h>

#include <numeric>
#include <vector>

#include "base/error.h"

namespace buna {
namespace {

using testing::ElementsAre;

std::vector<int32_t> listed(Span<const int32_t> span) { return {span.begin(), span.end()}; }

// Two documents of two and three sentences. Every field of a row holds its number.
SequenceBatch documents() {
  SequenceBatch batch;
  batch.value = Matrix(9, 1);
  std::iota(batch.value.values().begin(), batch.value.values().end(), 0.F);
  batch.gradient = batch.value;
  batch.sparse.cols = 9;
  for (int row = 0; row < 9; ++row) {
    batch.ids.push_back(row);
    batch.strings.push_back(std::to_string(row));
    batch.sparse.add(row, 1);
    batch.sparse.end_row();
  }
  batch.layout = {{0, 5, 9}, {0, 2, 5, 6, 8, 9}};
  return batch;
}

TEST(SequenceBatch, CopiesSequencesAndRebasesTheirOffsets) {
  SequenceBatch copy = documents();
  copy.clear();
  EXPECT_EQ(copy.append(documents(), 1, 1), 4);
  EXPECT_THAT(copy.layout.starts, ElementsAre(0, 4));
  EXPECT_THAT(copy.layout.sub_starts, ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(copy.value.values(), ElementsAre(5, 6, 7, 8));
  EXPECT_THAT(copy.ids, ElementsAre(5, 6, 7, 8));
  EXPECT_THAT(copy.strings, ElementsAre("5", "6", "7", "8"));
  EXPECT_THAT(copy.sparse.offsets, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(copy.sparse.columns, ElementsAre(5, 6, 7, 8));
}

TEST(SequenceBatch, AViewSharesMemoryAndKeepsTheOffsets) {
  SequenceBatch batch = documents();
  const SequenceBatchView view = batch.view(1, 1);
  EXPECT_THAT(listed(view.starts), ElementsAre(5, 9));
  EXPECT_THAT(listed(view.sub_starts), ElementsAre(5, 6, 8, 9));
  EXPECT_EQ(view.value.rows, 4);
  EXPECT_EQ(view.value.data, batch.value.row(5));
  EXPECT_EQ(view.gradient.data, batch.gradient.row(5));
  EXPECT_EQ(view.ids.data(), &batch.ids[5]);
}

TEST(SequenceBatch, ConcatenatesBatchesOfOneDataId) {
  std::vector<SequenceBatch> batches{documents(), documents()};
  const SequenceBatch both = concatenate(batches, true);
  EXPECT_THAT(both.layout.starts, ElementsAre(0, 5, 9, 14, 18));
  EXPECT_THAT(both.layout.sub_starts, ElementsAre(0, 2, 5, 6, 8, 9, 11, 14, 15, 17, 18));
  EXPECT_EQ(both.gradient.rows(), 18);
  EXPECT_TRUE(concatenate(batches, false).gradient.empty());
  EXPECT_EQ(sum_of_costs(batches), 72);
  batches[1].data_id = 1;
  EXPECT_THROW(concatenate(batches, true), Error);
}

TEST(SequenceBatch, GathersFromTimeSteps) {
  std::vector<SequenceBatch> steps(2);
  steps[0].ids = {10, 11};
  steps[1].ids = {20};
  const SequenceBatch batch =
      gather_from_steps(steps, std::vector<int32_t>{1, 0, 0}, std::vector<int32_t>{0, 1, 3});
  EXPECT_THAT(batch.ids, ElementsAre(11, 10, 20));
  EXPECT_EQ(batch.layout.levels(), 1);
}

TEST(SequenceBatch, SplitsByDataId) {
  std::vector<SequenceBatch> batches;
  for (const int id : {3, 3, -1, -1, 3, 4}) batches.emplace_back().data_id = id;
  std::vector<size_t> sizes;
  for (const auto& group : split_by_data_id(batches)) sizes.push_back(group.size());
  EXPECT_THAT(sizes, ElementsAre(2, 1, 1, 1, 1));
}

TEST(SequenceLayout, DegradesAndSortsByTopLevelLength) {
  const SequenceLayout layout = documents().layout;
  EXPECT_THAT(layout.degraded().starts, ElementsAre(0, 2, 5));
  EXPECT_EQ(layout.degraded().degraded().levels(), 0);
  using testing::FieldsAre;
  EXPECT_THAT(layout.longest_first(),
              ElementsAre(FieldsAre(1, 5, 4, 2, 3), FieldsAre(0, 0, 5, 0, 2)));
}

TEST(SequenceLayout, RefusesOffsetsThatDisagree) {
  documents().layout.validate(9);
  EXPECT_THROW(documents().layout.validate(8), Error);
  EXPECT_THROW((SequenceLayout{{0, 4, 9}, {0, 2, 5, 9}}.validate(9)), Error);
  EXPECT_THROW((SequenceLayout{{0, 6, 5, 9}, {}}.validate(9)), Error);
}

}  // namespace
}  // namespace buna
