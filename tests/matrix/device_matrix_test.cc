// Memory, element-wise operations, sums and products.
#include <algorithm>
#include <numeric>

#include "matrix/device_array.h"
#include "matrix/operation_fixture.h"
#include "support/errors.h"

namespace buna {
namespace {

using DeviceMatrixTest = OperationTest;

TEST_P(DeviceMatrixTest, MemoryIsZeroedAlignedAndCounted) {
  for (const size_t bytes : {1, 100, 100, 300001, 300001}) {
    const int64_t allocations = device().counters().allocations;
    DeviceArray<char> array(device(), bytes);
    EXPECT_EQ(device().counters().allocations, allocations + 1);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(array.data()) % 64, 0);
    EXPECT_TRUE(array.download() == std::vector<char>(bytes));
    array.upload(std::vector<char>(bytes, 7));
  }
}

TEST_P(DeviceMatrixTest, LackOfMemoryIsAnErrorThatLeavesTheDeviceUsable) {
  EXPECT_REFUSED(device().allocate(size_t{1} << 50), "memory");
  const View out = unset(2, 3);
  device().fill(out, 4);
  EXPECT_TRUE(same(get(out), Table(2, 3, 4)));
}

TEST_P(DeviceMatrixTest, OnlyDownloadAndSynchronizeWait) {
  DeviceArray<int> array(device(), 1);
  const int64_t waits = device().counters().waits;
  array.upload_one(5);
  EXPECT_EQ(device().counters().waits, waits);
  EXPECT_EQ(array.download()[0], 5);
  EXPECT_EQ(device().counters().waits, waits + 1);
  device().synchronize();
  EXPECT_EQ(device().counters().waits, waits + 2);
}

using DeviceTransferTest = OperationTest;

TEST_P(DeviceTransferTest, HostMemoryMayBeReusedAfterAnUpload) {
  constexpr size_t kPiece = 3000017;  // together, more than any staging area
  constexpr size_t kPieces = 13;
  DeviceArray<char> array(device(), kPiece * kPieces);
  std::string host, wanted;
  for (size_t i = 0; i < kPieces; ++i) {
    host.assign(kPiece, 'a' + i);
    host[kPiece - 1 - i] = '.';
    device().upload(array.data() + i * kPiece, host.data(), kPiece);
    wanted += host;
  }
  const std::vector<char> got = array.download();
  EXPECT_TRUE(std::string_view(got.data(), got.size()) == wanted);
}

TEST_P(DeviceTransferTest, CopiesStridedViews) {
  for (const auto [rows, cols] : {Shape{0, 3}, {1, 1}, {7, 13}, {601, 997}, {2, 300007}}) {
    Matrix from(rows + 1, cols + 2, -1), to = from;
    std::iota(from.row(0), from.row(rows), 0.F);
    const View view = unset(rows, cols);
    device().upload(view, from.view().row_range(0, rows).col_range(1, cols));
    device().download(to.view().row_range(0, rows).col_range(1, cols), view);
    for (int r = 0; r < rows; ++r) from(r, 0) = from(r, cols + 1) = -1;
    EXPECT_TRUE(to.values() == from.values()) << rows << " x " << cols;
  }
}

TEST_P(DeviceMatrixTest, FillsAndBroadcasts) {
  for (const auto [rows, cols] : kShapes) {
    const Table column = random(cols, 1);
    const ConstView in = input(column);
    const View filled = unset(rows, cols), spread = unset(rows, cols);
    run([&] {
      device().fill(filled, -2.5);
      device().run(Broadcast{in, spread});
    });
    EXPECT_TRUE(same(get(filled), Table(rows, cols, -2.5)));
    EXPECT_TRUE(same(get(spread), tabulate(rows, cols, [&](int, int c) { return column(c, 0); })));
  }
}

TEST_P(DeviceMatrixTest, Combines) {
  for (const auto [rows, cols] : kShapes) {
    for (const float beta : {0.F, -0.5F}) {
      const Table x = random(rows, cols), y = random(rows, cols), table = random(11, cols);
      const std::vector<int32_t> picks = indexes_below(11, rows);
      const ConstView in = input(x), source = input(table);
      const int32_t* picked = input(picks);
      const View plain = put_if_read(y, beta), gathered = put_if_read(y, beta), itself = put(x);
      run([&] {
        device().combine(in, nullptr, 3, beta, plain);
        device().combine(source, picked, 3, beta, gathered);
        device().combine(itself, nullptr, 3, beta, itself);
      });
      const auto wanted = [&](const Table& a, const Table& b) {
        return tabulate(a.rows, a.cols, [&](int r, int c) { return 3 * a(r, c) + beta * b(r, c); });
      };
      const Table picked_rows =
          tabulate(rows, cols, [&](int r, int c) { return table(picks[r], c); });
      EXPECT_TRUE(close(get(plain), wanted(x, y)));
      EXPECT_TRUE(close(get(gathered), wanted(picked_rows, y)));
      EXPECT_TRUE(close(get(itself), wanted(x, x)));
    }
  }
}

TEST_P(DeviceMatrixTest, MultipliesAndScales) {
  for (const auto [rows, cols] : kShapes) {
    const Table x = random(rows, cols), y = random(rows, cols);
    const ConstView a = input(x), b = input(y);
    const View out = unset(rows, cols);
    const float* factor = input_one(-0.25F);
    run([&] {
      device().run(Multiply{a, b, 3, out});
      device().run(Scale{out, factor});
    });
    EXPECT_TRUE(close(
        get(out), tabulate(rows, cols, [&](int r, int c) { return -0.75 * x(r, c) * y(r, c); })));
  }
}

TEST_P(DeviceMatrixTest, SumsSquares) {
  for (const auto [rows, cols] : kShapes) {
    const Table x = random(rows, cols);
    const ConstView in = input(x);
    double* totals = put(std::vector<double>{NAN, 10});
    run([&] {
      device().run(SumSquares{in, 2, 0, totals});
      device().run(SumSquares{in, 1, 0.5, totals + 1});
    });
    const std::vector<double> wanted = {2 * squared_norm(x), 5 + squared_norm(x)};
    EXPECT_TRUE(close(get(totals, 2), as_row(wanted), 1e-6));
  }
}

TEST_P(DeviceMatrixTest, LongSumsStayAccurate) {
  constexpr int kLength = 1000003;
  constexpr double kValue = 0.1F;
  DeviceArray<float> values(device(), kLength);
  const View wide{values.data(), 1, kLength, kLength}, tall{values.data(), kLength, 1, 1};
  device().fill(wide, kValue);
  for (const View view : {wide, tall}) {
    double* total = put_one(0.0);
    device().run(SumSquares{view, 1, 0, total});
    EXPECT_NEAR(get_one(total) / (kLength * kValue * kValue), 1, 2e-6);
  }
  const View sum = unset(1, 1);
  device().run(ColumnSums{Summand::kValue, tall, sum});
  EXPECT_TRUE(close(get(sum), Table(1, 1, kLength * kValue), 2e-6));
}

TEST_P(DeviceMatrixTest, SumOfSquaresShowsWhatIsNotFinite) {
  for (const double bad : {NAN, INFINITY}) {
    Table x = random(37, 41);
    x(36, 40) = bad;
    double* total = put_one(0.0);
    device().run(SumSquares{input(x), 1, 0, total});
    EXPECT_FALSE(std::isfinite(get_one(total)));
  }
}

double summand(Summand kind, double x, double other) {
  if (kind == Summand::kProduct) return x * other;
  if (kind == Summand::kReluSlope) return x > 0;
  if (kind == Summand::kSigmoidSlope) return x * (1 - x);
  if (kind == Summand::kTanhSlope) return 1 - x * x;
  if (kind == Summand::kTanhSlopeAtInput) return 1 - std::tanh(x) * std::tanh(x);
  return x;
}

TEST_P(DeviceMatrixTest, SumsColumns) {
  int variant = 0;
  for (const auto [rows, cols] : kShapes) {
    for (const Summand kind :
         {Summand::kValue, Summand::kProduct, Summand::kReluSlope, Summand::kSigmoidSlope,
          Summand::kTanhSlope, Summand::kTanhSlopeAtInput}) {
      const bool scaled = ++variant % 5 < 2, as_column = variant % 7 < 3;
      Table a = random(rows, cols);
      if (!a.values.empty()) a(0, 0) = 0;
      const Table b = random(rows, cols);
      const std::vector<float> scales = scaled ? uniform(rows, 0.5, 2) : uniform(rows, 1, 1);
      ColumnSums op{kind, input(a), as_column ? unset(cols, 1) : unset(1, cols)};
      if (kind == Summand::kProduct) op.b = input(b);
      if (scaled) op.row_scales = input(scales);
      op.alpha = -0.5;
      run([&] { device().run(op); });
      Table wanted(1, cols);
      for (int r = 0; r < rows; ++r) {
        for (int c = 0; c < cols; ++c) {
          wanted(0, c) -= 0.5 * summand(kind, a(r, c) / scales[r], b(r, c));
        }
      }
      EXPECT_TRUE(close(as_row(get(op.sums).values), wanted, 1e-5, 1 + std::sqrt(rows)))
          << "summand " << static_cast<int>(kind);
    }
  }
}

TEST_P(DeviceMatrixTest, MultipliesMatrices) {
  struct Size {
    int m, n, k;
  };
  int variant = 0;
  for (const auto [m, n, k] : {Size{0, 3, 2},
                               {3, 0, 2},
                               {3, 2, 0},
                               {1, 1, 1},
                               {1, 37, 19},
                               {37, 1, 19},
                               {7, 13, 1},
                               {5, 3, 1031},
                               {131, 67, 29},
                               {17, 263, 64}}) {
    const Table a = random(m, k), b = random(k, n), c = random(m, n), ab = product(a, b);
    for (int form = 0; form < 8; ++form) {
      Gemm op;
      op.transpose_a = form & 1;
      op.transpose_b = form & 2;
      op.beta = form & 4 ? 0.5 : 0;
      op.alpha = -2;
      op.precise = ++variant % 3 == 0;
      op.a = input(op.transpose_a ? transposed(a) : a);
      op.b = input(op.transpose_b ? transposed(b) : b);
      op.c = put_if_read(c, op.beta);
      run([&] { device().run(op); });
      const Table wanted =
          tabulate(m, n, [&](int i, int j) { return -2 * ab(i, j) + op.beta * c(i, j); });
      EXPECT_TRUE(close(get(op.c), wanted, 1e-5, 1 + std::sqrt(k))) << "form " << form;
    }
  }
}

TEST_P(DeviceMatrixTest, MultipliesSparseMatrices) {
  constexpr int kRows = 600, kInner = 53;
  SparseMatrix sparse;
  Table full(kRows, kInner);
  for (int r = 0; r < kRows; ++r) {
    const int length = r == 2 || r == kRows - 1 ? 2003 : r % 50 < 2 ? r / 2 : r % 5;
    for (const int32_t c : indexes_below(kInner, length)) {
      sparse.add(c, random(1, 1, 1 / std::sqrt(length))(0, 0));
      full(r, c) += sparse.values.back();
    }
    sparse.end_row();
  }
  for (const int cols : {0, 1, 37, 130}) {
    const Table dense = random(kInner, cols), all = product(full, dense);
    for (const std::vector<int32_t>& selected : {std::vector<int32_t>{}, {7, 2, 0, 2, 599, 251}}) {
      for (const float beta : {0.F, 0.5F}) {
        const Table old = random(selected.empty() ? kRows : selected.size(), cols);
        const SparseProduct op{input(sparse), input(dense), put_if_read(old, beta), beta,
                               selected.empty() ? nullptr : input(selected)};
        run([&] { device().run(op); });
        EXPECT_TRUE(close(get(op.out), tabulate(old.rows, cols, [&](int r, int c) {
                            return beta * old(r, c) + all(selected.empty() ? r : selected[r], c);
                          })));
      }
    }
  }
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceMatrixTest);
BUNA_TEST_ON_EVERY_DEVICE(DeviceTransferTest);
BUNA_TEST_ON_GPU_PATHS(DeviceTransferTest);

}  // namespace
}  // namespace buna
