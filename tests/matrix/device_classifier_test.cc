// The classifiers' operations on sequences and sparse rows.
#include <algorithm>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

class DeviceClassifierTest : public OperationTest {
 protected:
  // About a third of the elements are not 0.
  Table random_sparse(int rows, int cols) {
    Table table = random(rows, cols);
    for (double& value : table.values) value = std::abs(value) > 1 ? std::round(value) : 0;
    return table;
  }

  SparseView sparse_input(const Table& table) {
    SparseMatrix sparse;
    for (int r = 0; r < table.rows; ++r) {
      for (int c = 0; c < table.cols; ++c) {
        if (table(r, c) != 0) sparse.add(c, static_cast<float>(table(r, c)));
      }
      sparse.end_row();
    }
    return input(sparse);
  }

  // Whole numbers, whose sums are exact and often tie.
  Table random_whole(int rows, int cols) {
    Table table = random(rows, cols, 2);
    for (double& value : table.values) value = std::round(value);
    return table;
  }

  static Table sum(const Table& a, double beta, const Table& b) {
    return tabulate(a.rows, a.cols, [&](int r, int c) { return a(r, c) + beta * b(r, c); });
  }

  // Runs and checks `op`, which must pool `values`. Returns `gradient` at the winners' rows.
  Table check_max_pool(MaxPool& op, const Table& values, const Table& gradient) {
    op.starts = input(starts_);
    op.pooled = unset(kSequences, values.cols);
    op.winners = put(std::vector<int32_t>(gradient.values.size()));
    run([&] { device().run(op); });
    Table pooled(kSequences, values.cols), spread(kRows, values.cols);
    for (int s = 0; s < kSequences; ++s) {
      for (int c = 0; starts_[s] < starts_[s + 1] && c < values.cols; ++c) {
        int winner = starts_[s];
        for (int r = winner; r < starts_[s + 1]; ++r) {
          if (values(r, c) > values(winner, c)) winner = r;
        }
        pooled(s, c) = values(winner, c);
        spread(winner, c) = gradient(s, c);
      }
    }
    EXPECT_TRUE(same(get(op.pooled), pooled));
    return spread;
  }

  static constexpr int kSequences = 4, kRows = 11;
  const std::vector<int32_t> starts_{0, 5, 5, 6, kRows};
};

TEST_P(DeviceClassifierTest, MaxPoolAndItsGradient) {
  for (const auto& [cols, beta] : {std::pair{1, 0.F}, {13, 1.F}, {83, 0.5F}}) {
    const Table x = random_whole(kRows, cols), dy = random(kSequences, cols);
    MaxPool pool;
    pool.in = input(x);
    const Table spread = check_max_pool(pool, x, dy), old = random(kRows, cols);
    const MaxPoolGradient op{input(dy), pool.winners, put_if_read(old, beta), beta};
    run([&] { device().run(op); });
    EXPECT_TRUE(close(get(op.in_gradient), sum(spread, beta, old)));
  }
}

TEST_P(DeviceClassifierTest, PooledConvolutionAndItsGradients) {
  constexpr int kWords = 5, kWidth = 3, kDim = 9, kFilters = 37;
  for (const float beta : {0.F, 1.F}) {
    const Table rows = random_whole(kWords, kDim), filters = random_whole(kWidth * kFilters, kDim);
    const Table windows = random_sparse(kRows, kWords * kWidth), dy = random(kSequences, kFilters);
    Table blocks(kWords * kWidth, kFilters);
    blocks.values = product(rows, transposed(filters)).values;
    MaxPool pool;
    pool.in = input(blocks);
    pool.windows = sparse_input(windows);
    const Table spread = check_max_pool(pool, product(windows, blocks), dy);

    const Table old = random(kWords, kDim);
    const PooledConvolutionGradient op{input(dy),
                                       pool.winners,
                                       pool.windows,
                                       input(rows),
                                       input(filters),
                                       unset(filters.rows, kDim),
                                       put_if_read(old, beta),
                                       beta};
    run([&] { device().run(op); });
    Table of_products(kWords, kWidth * kFilters);
    of_products.values = product(transposed(windows), spread).values;
    EXPECT_TRUE(close(get(op.filters_gradient), product(transposed(of_products), rows), 1e-5, 10));
    EXPECT_TRUE(
        close(get(op.rows_gradient), sum(product(of_products, filters), beta, old), 1e-5, 10));
  }
}

TEST_P(DeviceClassifierTest, CrowdedProductStaysWithinItsArguments) {
  for (const int cols : {1, 13, 150}) {
    for (const bool transpose : {false, true}) {
      const Table sparse = random_sparse(7, 170), left = transpose ? transposed(sparse) : sparse;
      const Table dense = random_whole(left.cols, cols);
      const SparseProduct op{sparse_input(sparse), input(dense), unset(left.rows, cols)};
      run([&] { device().run(CrowdedProduct{op, transpose}); });
      EXPECT_TRUE(same(get(op.out), product(left, dense)));
    }
  }
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceClassifierTest);

}  // namespace
}  // namespace buna
