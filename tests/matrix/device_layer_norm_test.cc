#include <cmath>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

using DeviceLayerNormTest = OperationTest;

TEST_P(DeviceLayerNormTest, MatchesThePlainLoop) {
  constexpr float kEpsilon = 0.01F;
  for (const auto [rows, cols] : {Shape{0, 5}, {1, 1}, {7, 13}, {3, 1031}, {70, 64}}) {
    const Table x = random(rows, cols), weights = random(2, cols), given = random(rows, cols);
    Table output(rows, cols), gradient(rows, cols);
    for (int r = 0; r < rows; ++r) {
      double mean = 0, variance = 0, of_mean = 0, of_variance = 0;
      for (int c = 0; c < cols; ++c) mean += x(r, c) / cols;
      for (int c = 0; c < cols; ++c) variance += std::pow(x(r, c) - mean, 2) / cols;
      const double scale = 1 / std::sqrt(variance + kEpsilon);
      for (int c = 0; c < cols; ++c) {
        output(r, c) = weights(0, c) * scale * (x(r, c) - mean) + weights(1, c);
        of_mean -= given(r, c) * weights(0, c) * scale;
        of_variance -= given(r, c) * weights(0, c) * (x(r, c) - mean) * std::pow(scale, 3) / 2;
      }
      for (int c = 0; c < cols; ++c) {
        gradient(r, c) = given(r, c) * weights(0, c) * scale +
                         (of_mean + of_variance * 2 * (x(r, c) - mean)) / cols;
      }
    }
    const LayerNorm op{
        input(weights), kEpsilon, put(x), unset(rows, cols), put(std::vector<float>(rows)),
        put(given)};
    run([&] {
      device().run(op);
      device().run(Backward{op});
    });
    EXPECT_TRUE(close(get(op.output), output));
    EXPECT_TRUE(close(get(op.gradient), gradient));
  }
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceLayerNormTest);

}  // namespace
}  // namespace buna
