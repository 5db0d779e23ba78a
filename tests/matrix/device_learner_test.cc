// Proposing, limiting and applying changes.
#include <numeric>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

constexpr LearnerRule kRules[] = {LearnerRule::kSgd, LearnerRule::kAdam, LearnerRule::kNesterov};
constexpr StepState kStep{0, 3, 0.5};

struct LearnerState {
  Table gradient, change, values, first, second;
  std::vector<int32_t> rows;
};

LearnerState stepped(LearnerState s, const LearnerStep& op, double gradient_scale) {
  const double rate = op.rate * kStep.rate_scale;
  for (int r = 0; r < s.gradient.rows; ++r) {
    for (int c = 0; c < s.gradient.cols; ++c) {
      const double g = gradient_scale * s.gradient(r, c);
      const double decay = op.decay * s.values(s.rows[r], c);
      double &first = s.first(s.rows[r], c), &second = s.second(s.rows[r], c);
      if (op.rule == LearnerRule::kSgd) {
        s.change(r, c) = op.beta1 * s.change(r, c) + rate * (g - decay);
      } else if (op.rule == LearnerRule::kNesterov) {
        first = op.beta1 * first + g;
        s.change(r, c) = g + op.beta1 * first;
      } else {
        first = op.beta1 * first + (1 - op.beta1) * g;
        second = op.beta2 * second + (1 - op.beta2) * g * g;
        const double mean = first / (1 - std::pow(op.beta1, kStep.number));
        const double variance = second / (1 - std::pow(op.beta2, kStep.number));
        s.change(r, c) = rate * (mean / (std::sqrt(variance) + op.epsilon) - decay);
      }
    }
  }
  return s;
}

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
    LearnerState s{random(shape.rows, cols), random(shape.rows, cols),
                   random(all, cols),        random(all, cols),
                   random(all, cols),        make_rows(shape.rows, listed)};
    for (double& second : s.second.values) second = std::abs(second);
    return s;
  }

  LearnerStep upload(const LearnerState& s, LearnerRule rule, float beta1) {
    LearnerStep op;
    op.rule = rule;
    op.gradient = input(s.gradient);
    op.change = put_if_read(s.change, rule == LearnerRule::kSgd ? beta1 : 0);
    op.values = input(s.values);
    if (rule == LearnerRule::kNesterov || (rule == LearnerRule::kAdam && beta1 != 0)) {
      op.first = put(s.first);
    }
    if (rule == LearnerRule::kAdam) op.second = put(s.second);
    if (s.values.rows != s.gradient.rows) op.rows = input(s.rows);
    op.step = input_one(kStep);
    op.rate = 0.75;
    op.decay = 0.125;
    op.beta1 = beta1;
    op.beta2 = 0.875;
    op.epsilon = 0.0625;
    return op;
  }

  void expect_state(const LearnerStep& op, const LearnerState& wanted) {
    SCOPED_TRACE(testing::Message() << "rule " << static_cast<int>(op.rule));
    EXPECT_TRUE(close(get(op.change), wanted.change));
    EXPECT_TRUE(op.first.empty() || close(get(op.first), wanted.first));
    EXPECT_TRUE(op.second.empty() || close(get(op.second), wanted.second));
  }

  // Returns the factors, then the counts, which start at 10.
  Table limit(const std::vector<double>& squared_norms, const std::vector<float>& limits,
              MaxChange op) {
    op.groups = squared_norms.size();
    op.squared_norms = input(squared_norms);
    op.limits = limits.empty() ? nullptr : input(limits);
    op.factors = unset(1, op.groups).data;
    op.counts = put(std::vector<int64_t>(op.groups + 2, 10));
    run([&] { device().max_change(op); });
    std::vector<double> results = get(op.factors, op.groups).values;
    for (const double count : get(op.counts, op.groups + 2).values) results.push_back(count);

    op.counts = nullptr;
    device().max_change(op);
    EXPECT_EQ(get_one(op.factors), results[0]);
    return as_row(results);
  }
};

TEST_P(DeviceLearnerTest, MatchesTheReference) {
  int variant = 0;
  for (const Shape shape : kShapes) {
    for (const LearnerRule rule : kRules) {
      for (const float beta1 : {0.F, 0.5F}) {
        const LearnerState state = make(shape, ++variant % 5 < 2);
        LearnerStep op = upload(state, rule, beta1);
        const float scale = variant % 7 < 3 ? -0.5 : 1;
        if (scale != 1) op.gradient_scale = input_one(scale);
        run([&] { device().learner_step(op); });
        expect_state(op, stepped(state, op, scale));
      }
    }
  }
}

TEST_P(DeviceLearnerTest, MayOverwriteTheGradient) {
  for (const LearnerRule rule : kRules) {
    const LearnerState state = make({7, 37}, true);
    LearnerStep op = upload(state, rule, rule == LearnerRule::kSgd ? 0 : 0.5);
    op.gradient = op.change = put(state.gradient);
    run([&] { device().learner_step(op); });
    expect_state(op, stepped(state, op, 1));
  }
}

TEST_P(DeviceLearnerTest, SkipsAGradientWithAScaleOfZero) {
  for (const LearnerRule rule : kRules) {
    LearnerState state = make({7, 37}, true);
    state.gradient = Table(7, 37, NAN);
    LearnerStep op = upload(state, rule, 0.5);
    op.gradient_scale = input_one(0.F);
    run([&] { device().learner_step(op); });
    state.change = Table(7, 37);
    expect_state(op, state);
  }
}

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
      run([&] { device().apply_change(change, factor, rows, values); });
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
  device().apply_change(change, input_one(0.F), nullptr, values);
  EXPECT_TRUE(same(get(values), old));
  EXPECT_TRUE(same(get(change), Table(7, 37)));
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceLearnerTest);

}  // namespace
}  // namespace buna
