// Products that round their operands, to TF32's 11 bits or bf16's 8.
#include "matrix/device_array.h"
#include "matrix/operation_fixture.h"

namespace buna {
namespace {

class TensorCoreTest : public OperationTest {
 protected:
  void SetUp() override { open(GpuPrecision::kTf32); }

  // Tensor cores want aligned operands.
  double relative_error(bool precise) {
    const Table a = random(128, 256), b = random(256, 64), wanted = product(a, b);
    const auto aligned = [&](const Table& table) {
      DeviceMatrix matrix(device(), table.rows, table.cols);
      device().copy(input(table), matrix.view());
      return matrix;
    };
    const DeviceMatrix left = aligned(a), right = aligned(b), result(device(), 128, 64);
    device().run(Gemm{left.view(), false, right.view(), false, result.view(), 1, 0, precise});
    const Table got = get(result.view());
    const Table error = tabulate(128, 64, [&](int r, int c) { return got(r, c) - wanted(r, c); });
    return std::sqrt(squared_norm(error) / squared_norm(wanted));
  }
};

TEST_P(TensorCoreTest, RoundsOperandsUnlessTheProductIsPrecise) {
  EXPECT_LT(relative_error(true), 2e-6);
  const double error = relative_error(false);
  EXPECT_LT(error, 2e-3);
  const bool has_tf32 = device().description().find("TF32") != std::string::npos;
  EXPECT_EQ(error > 2e-5, has_tf32) << error;
}

TEST_P(TensorCoreTest, RoundsToBf16OnRequest) {
  open(GpuPrecision::kBf16);
  EXPECT_LT(relative_error(true), 2e-6);
  const double error = relative_error(false);
  EXPECT_LT(error, 4e-3);
  EXPECT_EQ(error > 1e-3, device().description().find("bf16") != std::string::npos) << error;
}

// Small integers are exact in bf16.
TEST_P(TensorCoreTest, NeverReusesARoundedOperandThatHasChanged) {
  open(GpuPrecision::kBf16);
  const View a = put(Table(4, 4, 1)), b = put(Table(4, 4, 1)), c = unset(4, 4), d = unset(4, 4);
  device().run(Gemm{a, false, b, false, c});
  device().fill(a.row_range(2, 2), 2);
  device().run(Gemm{a, false, b, false, c});  // rows of 4 and of 8
  device().run(Gemm{a.row_range(2, 2), false, b, false, d.row_range(0, 2)});
  device().run(Gemm{c, true, c, false, b, 1, 0, true});  // 160
  device().run(Gemm{a.row_range(0, 2), false, b, false, d.row_range(2, 2)});
  EXPECT_TRUE(same(get(d), tabulate(4, 4, [](int r, int) { return r < 2 ? 8 : 640; })));
}

BUNA_TEST_ON_GPUS(TensorCoreTest);

}  // namespace
}  // namespace buna
