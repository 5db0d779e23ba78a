#include <algorithm>
#include <cmath>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

using DeviceTransformerTest = OperationTest;

TEST_P(DeviceTransformerTest, RmsNormMatchesThePlainLoop) {
  for (const auto [rows, cols] : {Shape{0, 5}, {1, 1}, {7, 13}, {3, 1031}, {70, 64}}) {
    const Table x = random(rows, cols);
    const std::vector<float> gains = uniform(cols, -2, 2);
    const RmsNorm op{put(x), input(gains), 0.25F};
    run([&] { device().run(op); });
    EXPECT_TRUE(close(get(op.values), tabulate(rows, cols, [&](int r, int c) {
                        double squares = 0;
                        for (int i = 0; i < x.cols; ++i) squares += x(r, i) * x(r, i);
                        return gains[c] * x(r, c) / std::sqrt(squares / x.cols + 0.25);
                      })));
  }
}

TEST_P(DeviceTransformerTest, SelfGateIsSiluOrGelu) {
  for (const auto [rows, cols] : kShapes) {
    const Table x = random(rows, cols, 6), factors = random(rows, cols);
    const SelfGate silu{input(x), input(factors), unset(rows, cols)};
    const SelfGate gelu{input(x), {}, unset(rows, cols), 1.5957691F, 0.0713548F};
    run([&] {
      device().run(silu);
      device().run(gelu);
    });
    EXPECT_TRUE(close(get(silu.output), tabulate(rows, cols, [&](int r, int c) {
                        return x(r, c) * sigmoid(x(r, c)) * factors(r, c);
                      })));
    EXPECT_TRUE(close(get(gelu.output), tabulate(rows, cols, [&](int r, int c) {
                        const double inner = x(r, c) + 0.044715 * std::pow(x(r, c), 3);
                        return x(r, c) * (1 + std::tanh(std::sqrt(2 / M_PI) * inner)) / 2;
                      })));
  }
}

TEST_P(DeviceTransformerTest, RotationTurnsPairsByTheirPosition) {
  constexpr int kRows = 9, kHeads = 3;
  for (const int half : {1, 5, 32, 41}) {
    const Table x = random(kRows, kHeads * 2 * half);
    const std::vector<float> frequencies = uniform(half, 0, 1);
    const std::vector<int32_t> positions = indexes_below(Rotation::kLargestAngle, kRows);
    const Rotation op{put(x), 2 * half, input(frequencies), input(positions)};
    run([&] { device().run(op); });
    EXPECT_TRUE(close(get(op.values),
                      tabulate(x.rows, x.cols,
                               [&](int r, int c) {
                                 const double angle =
                                     static_cast<float>(positions[r]) * frequencies[c % half];
                                 const double other =
                                     c / half % 2 == 0 ? -x(r, c + half) : x(r, c - half);
                                 return x(r, c) * std::cos(angle) + other * std::sin(angle);
                               }),
                      2e-3));
  }
}

TEST_P(DeviceTransformerTest, TreeAttentionMatchesThePlainLoop) {
  struct Heads {
    int queries, keys, dim;
  };
  constexpr int kStates = 50;
  const std::vector<int32_t> offsets{0, 1, 4, 36, 69, 197, 500};
  const int rows = static_cast<int>(offsets.size()) - 1;
  for (const Heads heads : {Heads{1, 1, 1}, {6, 2, 13}, {2, 2, 64}, {2, 1, 83}}) {
    const int dim = heads.dim;
    const Table queries = random(rows, heads.queries * dim, 3);
    const Table keys = random(kStates, heads.keys * dim), values = random(kStates, keys.cols);
    const std::vector<int32_t> attended = indexes_below(kStates, offsets.back());
    Table wanted(rows, queries.cols);
    for (int r = 0; r < rows; ++r) {
      for (int head = 0; head < heads.queries; ++head) {
        const int own = head * dim, shared = head * heads.keys / heads.queries * dim;
        double total = 0;
        for (int i = offsets[r]; i < offsets[r + 1]; ++i) {
          double score = 0;
          for (int c = 0; c < dim; ++c)
            score += queries(r, own + c) * keys(attended[i], shared + c);
          const double weight = std::exp(score / std::sqrt(dim));
          total += weight;
          for (int c = 0; c < dim; ++c)
            wanted(r, own + c) += weight * values(attended[i], shared + c);
        }
        for (int c = 0; c < dim; ++c) wanted(r, own + c) /= total;
      }
    }
    const TreeAttention op{
        input(queries),           input(keys), input(values), dim, input(offsets), input(attended),
        unset(rows, queries.cols)};
    run([&] { device().run(op); });
    EXPECT_TRUE(close(get(op.output), wanted));
  }
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceTransformerTest);

}  // namespace
}  // namespace buna
