// Nonlinearities, self-repair and dropout.
#include <algorithm>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

constexpr Nonlinearity kNonlinearities[] = {Nonlinearity::kNone, Nonlinearity::kRelu,
                                            Nonlinearity::kSigmoid, Nonlinearity::kTanh,
                                            Nonlinearity::kSquaredRelu};

struct Unit {
  double value, slope, repair;
};

Unit unit(Nonlinearity nonlinearity, double x) {
  if (nonlinearity == Nonlinearity::kRelu) return {std::max(x, 0.0), x > 0 ? 1.0 : 0.0, 1};
  if (nonlinearity == Nonlinearity::kSquaredRelu)
    return {x * std::max(x, 0.0), 2 * std::max(x, 0.0), 1};
  if (nonlinearity == Nonlinearity::kSigmoid) {
    return {sigmoid(x), sigmoid(x) * sigmoid(-x), 1 - 2 * sigmoid(x)};
  }
  if (nonlinearity == Nonlinearity::kTanh) {
    return {std::tanh(x), 1 - std::tanh(x) * std::tanh(x), -std::tanh(x)};
  }
  return {x, 1, 0};
}

struct ActivationResult {
  Table values, row_scales, gradient;
};

ActivationResult reference(const Activation& op, const Table& x, const Table& gradient,
                           const std::vector<float>& repair) {
  ActivationResult result{x, Table(1, x.rows), gradient};
  for (int r = 0; r < x.rows; ++r) {
    double squares = 0, along = 0;
    for (int c = 0; c < x.cols; ++c) {
      const double y = unit(op.nonlinearity, x(r, c)).value;
      squares += y * y;
      along += y * gradient(r, c);
    }
    const double target = x.cols * op.target_rms * op.target_rms;
    const double scale = target == 0 ? 1 : 1 / std::sqrt(std::max(squares / target, 0x1p-66));
    result.row_scales(0, r) = scale;
    for (int c = 0; c < x.cols; ++c) {
      const Unit u = unit(op.nonlinearity, x(r, c));
      const double through_scale = target == 0 || squares == 0 ? 0 : u.value * along / squares;
      result.values(r, c) = scale * u.value;
      result.gradient(r, c) =
          scale * (gradient(r, c) - through_scale) * u.slope + repair[c] * u.repair;
    }
  }
  return result;
}

class DeviceActivationTest : public OperationTest {
 protected:
  void check(Nonlinearity nonlinearity, float target_rms, const Table& x, bool repaired) {
    SCOPED_TRACE(testing::Message() << "nonlinearity " << static_cast<int>(nonlinearity)
                                    << ", target_rms " << target_rms);
    const Table gradient = random(x.rows, x.cols);
    const std::vector<float> repair = uniform(x.cols, repaired ? -1 : 0, repaired ? 1 : 0);
    const Activation op{nonlinearity,  target_rms,
                        put(x),        target_rms == 0 ? nullptr : unset(1, x.rows).data,
                        put(gradient), repaired ? input(repair) : nullptr};
    run([&] {
      device().run(op);
      device().run(Backward{op});
    });
    const ActivationResult wanted = reference(op, x, gradient, repair);
    EXPECT_TRUE(close(get(op.values), wanted.values));
    // A short row may have a small norm, which magnifies the rounding of its gradient.
    const double tolerance = target_rms != 0 && x.cols < 10 ? 2e-3 : 2e-5;
    EXPECT_TRUE(close(get(op.gradient), wanted.gradient, tolerance));
    if (target_rms == 0 || x.cols == 0) return;
    EXPECT_TRUE(close(get(op.row_scales, x.rows), wanted.row_scales));
  }

  Dropout dropout_of_ones(int rows, int cols, const StepState& step = {}) {
    Dropout op{input(Table(rows, cols, 1)), unset(rows, cols)};
    op.proportion = 0.25;
    op.step = input_one(step);
    return op;
  }

  Table mask(const Dropout& op) {
    device().run(op);
    return get(op.out);
  }
};

TEST_P(DeviceActivationTest, MatchesTheReference) {
  int variant = 0;
  for (const auto [rows, cols] : kShapes) {
    for (const Nonlinearity nonlinearity : kNonlinearities) {
      for (const float target_rms : {0.F, 0.5F}) {
        check(nonlinearity, target_rms, random(rows, cols), ++variant % 3 != 0);
      }
    }
  }
}

TEST_P(DeviceActivationTest, SaturatesWithoutOverflow) {
  const Table x = as_row<float>({-1e30, -200, -88.5, -20, -1e-20, 0, 1e-3, 20, 88.5, 200, 1e30});
  for (const Nonlinearity nonlinearity : kNonlinearities) {
    if (nonlinearity != Nonlinearity::kSquaredRelu) check(nonlinearity, 0, x, true);
  }
}

TEST_P(DeviceActivationTest, RenormalizesARowOfDeadUnits) {
  check(Nonlinearity::kRelu, 1, Table(2, 19, -1), true);
}

TEST_P(DeviceActivationTest, LetsNanThrough) {
  for (const Nonlinearity nonlinearity : kNonlinearities) {
    const View values = unset(1, 1);
    device().run(Activation{nonlinearity, 0, values});
    EXPECT_TRUE(std::isnan(get(values)(0, 0))) << static_cast<int>(nonlinearity);
  }
}

TEST_P(DeviceActivationTest, RepairsUnitsWhoseSlopeIsOutOfRange) {
  constexpr int kUnits = 601;
  const std::vector<float> sums = uniform(kUnits, 0, 8);
  for (const float count : {0.F, 7.F}) {
    for (const float extra : {0.F, 1.F}) {
      const SelfRepair op{
          input(sums), input_one(count), unset(1, kUnits).data, kUnits, 0.5, 0.25, 0.75, extra};
      run([&] { device().run(op); });
      EXPECT_TRUE(same(get(op.terms, kUnits), tabulate(1, kUnits, [&](int, int c) {
                         if (count + extra == 0) return 0.0;
                         const double slope = sums[c] / (count + extra);
                         return slope <= 0.25 ? 0.5 : slope > 0.75 ? -0.5 : 0.0;
                       })));
    }
  }
}

TEST_P(DeviceActivationTest, RepairsTwiceAsMuchInHalfOfTheSteps) {
  SelfRepair op{
      input(std::vector<float>{0, 1}), input_one(1.F), unset(1, 2).data, 2, 0.5, 0.25, 0.75};
  int repaired = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    op.step = input_one(StepState{seed});
    device().run(op);
    const Table terms = get(op.terms, 2);
    const double term = terms(0, 0) == 0 ? 0 : 1;
    EXPECT_TRUE(same(terms, as_row<double>({term, -term})));
    repaired += term;
  }
  EXPECT_NEAR(repaired, 100, 25);
}

double mean(const Table& table, const std::function<bool(int, int)>& holds) {
  return squared_norm(tabulate(table.rows, table.cols, holds)) / table.values.size();
}

TEST_P(DeviceActivationTest, DropsElementsIndependently) {
  constexpr int kRows = 131, kCols = 257;
  Dropout op = dropout_of_ones(kRows, kCols);
  const Table a = mask(op);
  const Table other_step = mask(dropout_of_ones(kRows, kCols, {1}));
  op.seed = 1;
  const Table other_layer = mask(op);
  EXPECT_EQ(mean(a, [&](int r, int c) { return a(r, c) == 0 || a(r, c) == 1; }), 1);
  EXPECT_NEAR(mean(a, [&](int r, int c) { return a(r, c) == 0; }), 0.25, 0.01);
  const Table below = tabulate(kRows, kCols, [&](int r, int c) { return a((r + 1) % kRows, c); });
  const Table beside = tabulate(kRows, kCols, [&](int r, int c) { return a(r, (c + 1) % kCols); });
  for (const Table& b : {other_step, other_layer, below, beside}) {
    EXPECT_NEAR(mean(a, [&](int r, int c) { return a(r, c) + b(r, c) == 0; }), 0.0625, 0.006);
  }
}

TEST_P(DeviceActivationTest, DropsFramesAndSequences) {
  Dropout op = dropout_of_ones(1201, 19);
  op.sequences = 300;
  op.mask = DropoutMask::kPerFrame;
  const Table frames = mask(op);
  EXPECT_EQ(mean(frames, [&](int r, int c) { return frames(r, c) == frames(r, 0); }), 1);
  EXPECT_NEAR(mean(frames, [&](int r, int c) { return frames(r, c) == 0; }), 0.25, 0.05);
  op.mask = DropoutMask::kPerSequence;
  const Table units = mask(op);
  EXPECT_EQ(mean(units, [&](int r, int c) { return units(r, c) == units(r % 300, c); }), 1);
  EXPECT_LT(mean(units, [&](int r, int c) { return units(r, c) == units(r, 0); }), 0.75);
  EXPECT_NEAR(mean(units, [&](int r, int c) { return units(r, c) == 0; }), 0.25, 0.03);
}

TEST_P(DeviceActivationTest, DropoutFollowsTheStepsScale) {
  for (const float scale : {0.F, 2.F, 4.F}) {
    Dropout op = dropout_of_ones(97, 101, {0, 1, 1, scale});
    op.inverted = true;
    const Table a = mask(op);
    const double kept = 1 - scale / 4;
    EXPECT_EQ(mean(a, [&](int r, int c) { return a(r, c) == 0 || a(r, c) * kept == 1; }), 1);
    EXPECT_NEAR(mean(a, [&](int r, int c) { return a(r, c) != 0; }), kept, scale == 2 ? 0.02 : 0);
  }
}

TEST_P(DeviceActivationTest, DropoutDependsOnlyOnThePlace) {
  const Table whole = mask(dropout_of_ones(131, 1031));
  for (const auto [rows, cols] : kShapes) {
    if (rows > whole.rows) continue;
    const Table x = random(rows, cols);
    Dropout op = dropout_of_ones(0, 0);
    op.in = op.out = put(x);
    run([&] { device().run(op); });
    EXPECT_TRUE(same(get(op.out),
                     tabulate(rows, cols, [&](int r, int c) { return x(r, c) * whole(r, c); })));
  }
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceActivationTest);

}  // namespace
}  // namespace buna
