// Limiting and applying changes. The tests of the learners cover proposing them.
#include <numeric>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

struct LearnerState {
  Table change, values;
  std::vector<int32_t> rows;
};

class DeviceLearnerTest : public OperationTest {
 protected:
  std::vector<int32_t> make_rows(int count, bool listed) {
    if (listed) return distinct_indexes_below(count + 3, count);
    std::vector<int32_t> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }

  LearnerState make(const Shape& shape, bool listed) {
    const int all = shape.rows + (listed ? 3 : 0), cols = shape.cols;
    return {random(shape.rows, cols), random(all, cols), make_rows(shape.rows, listed)};
  }

  // Returns the factors, then the counts, which start at 10.
  Table limit(const std::vector<double>& squared_norms, const std::vector<float>& limits,
              MaxChange op) {
    op.groups = squared_norms.size();
    op.squared_norms = input(squared_norms);
    op.limits = limits.empty() ? nullptr : input(limits);
    op.factors = unset(1, op.groups).data;
    op.counts = put(std::vector<int64_t>(op.groups + 2, 10));
    run([&] { device().run(op); });
    std::vector<double> results = get(op.factors, op.groups).values;
    for (const double count : get(op.counts, op.groups + 2).values) results.push_back(count);

    op.counts = nullptr;
    device().run(op);
    EXPECT_EQ(get_one(op.factors), results[0]);
    return as_row(results);
  }
};

TEST_P(DeviceLearnerTest, LimitsEachGroupThenTheTotal) {
  MaxChange op;
  op.scale = -0.5;
  op.limit_scale = 2;
  // Scaled, the norms are 12, 4 and 0, and the first one's limit is 3.
  const std::vector<double> squares = {576, 64, 0};
  EXPECT_TRUE(close(limit(squares, {}, op), as_row<double>({-.5, -.5, -.5, 10, 10, 10, 10, 10})));
  op.global_limit = 3;
  EXPECT_TRUE(close(limit(squares, {1.5, 0, 1}, op),
                    as_row<double>({-.125, -.5, -.5, 11, 10, 10, 10, 10})));
  op.global_limit = 1.25;
  EXPECT_TRUE(close(limit(squares, {1.5, 0, 1}, op),
                    as_row<double>({-.0625, -.25, -.25, 11, 10, 10, 11, 10})));
}

TEST_P(DeviceLearnerTest, RejectsAChangeThatIsNotFinite) {
  for (const double bad : {NAN, INFINITY}) {
    for (const float group_limit : {0.F, 5.F}) {
      const Table results = limit({1, bad}, {group_limit, group_limit}, {});
      EXPECT_EQ(results(0, 0), 0);
      EXPECT_EQ(results(0, 1), 0);
      EXPECT_EQ(results(0, 5), 11);
    }
  }
}

TEST_P(DeviceLearnerTest, AppliesAChange) {
  for (const Shape shape : kShapes) {
    for (const bool listed : {false, true}) {
      LearnerState s = make(shape, listed);
      const View change = put(s.change), values = put(s.values);
      const float* factor = input_one(-0.5F);
      const int32_t* rows = listed ? input(s.rows) : nullptr;
      run([&] { device().run(ApplyChange{change, factor, rows, values}); });
      for (int r = 0; r < shape.rows; ++r) {
        for (int c = 0; c < shape.cols; ++c) s.values(s.rows[r], c) -= 0.5 * s.change(r, c);
      }
      EXPECT_TRUE(close(get(values), s.values));
      EXPECT_TRUE(same(get(change), s.change));
    }
  }
}

TEST_P(DeviceLearnerTest, DiscardsAChangeWithAFactorOfZero) {
  const Table old = random(7, 37);
  const View change = unset(7, 37), values = put(old);
  device().run(ApplyChange{change, input_one(0.F), nullptr, values});
  EXPECT_TRUE(same(get(values), old));
  EXPECT_TRUE(same(get(change), Table(7, 37)));
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceLearnerTest);

}  // namespace
}  // namespace buna
