// The GPU's default mode, in which products round their operands to TF32's 11 bits.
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
    device().gemm({left.view(), false, right.view(), false, result.view(), 1, 0, precise});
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

INSTANTIATE_TEST_SUITE_P(, TensorCoreTest, testing::Values("emulated", "cuda"),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace buna
