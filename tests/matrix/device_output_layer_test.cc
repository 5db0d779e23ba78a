#include <algorithm>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

constexpr Objective kObjectives[] = {Objective::kLinearized, Objective::kSoftmax};

struct OutputSize {
  int groups, positions, candidates, dim;  // the middle two are of one group
};

struct Problem {
  OutputLayer op;  // only its numbers
  Table outputs, words;
  std::vector<int32_t> targets;
  std::vector<float> weights, inverse_probs;

  double inverse_prob(int word) const { return inverse_probs.empty() ? 1 : inverse_probs[word]; }
  bool competes(int position, int word) const {
    return position / (outputs.rows / op.groups) == word / (words.rows / op.groups);
  }
};

struct Solution {
  ObjectiveSums sums;
  Table log_normalizers, output_gradient, word_gradient;
  bool damped = false;
};

void add_position(const Problem& problem, const Table& z, int p, Solution& solution) {
  double largest = -HUGE_VAL, sum = 0, linearized = 1;
  for (int w = 0; w < z.cols; ++w) {
    if (problem.competes(p, w)) largest = std::max(largest, z(p, w));
  }
  for (int w = 0; w < z.cols; ++w) {
    if (!problem.competes(p, w)) continue;
    sum += problem.inverse_prob(w) * std::exp(z(p, w) - largest);
    linearized -= problem.inverse_prob(w) * (z(p, w) < 0 ? std::exp(z(p, w)) : 1 + z(p, w));
  }
  const double weight = problem.weights[p], log_z = largest + std::log(sum);
  solution.log_normalizers(0, p) = log_z;
  solution.sums.weight += weight;
  solution.sums.target_score += weight * z(p, problem.targets[p]);
  solution.sums.log_normalizer += weight * log_z;
  solution.sums.squared_log_normalizer += weight * log_z * log_z;
  if (problem.op.objective == Objective::kLinearized) {
    solution.sums.linearized += weight * linearized;
  }
}

Solution solve(const Problem& problem) {
  const Table z = product(problem.outputs, transposed(problem.words));
  Solution solution;
  solution.log_normalizers = Table(1, z.rows);
  for (int p = 0; p < z.rows; ++p) add_position(problem, z, p, solution);
  const double limit = problem.op.den_term_limit;
  const double mean = solution.sums.linearized / solution.sums.weight;
  solution.damped = limit != 0 && mean < limit;
  const Table dz = tabulate(z.rows, z.cols, [&](int p, int w) {
    if (!problem.competes(p, w)) return 0.0;
    const double log_z = solution.log_normalizers(0, p);
    const double slope =
        problem.op.objective == Objective::kLinearized
            ? (solution.damped ? limit / mean : 1) * std::exp(std::min(z(p, w), 0.0))
            : (1 + 2 * problem.op.log_z_penalty * log_z) * std::exp(z(p, w) - log_z);
    return problem.weights[p] * ((w == problem.targets[p]) - problem.inverse_prob(w) * slope);
  });
  solution.output_gradient = product(dz, problem.words);
  solution.word_gradient = product(transposed(dz), problem.outputs);
  return solution;
}

Table as_table(const ObjectiveSums& sums, double offset = 0) {
  return as_row<double>({sums.weight + offset, sums.target_score + offset, sums.linearized + offset,
                         sums.log_normalizer + offset, sums.squared_log_normalizer + offset});
}

// Rounding errors grow with the largest terms of a sum, not with its result.
testing::AssertionResult close_overall(const Table& got, const Table& wanted, double tolerance) {
  return close(got, wanted, tolerance,
               1 + std::sqrt(squared_norm(wanted) / (wanted.values.size() + 1)));
}

enum class Results { kNormalizers, kSums, kOutputGradient, kAll };

class DeviceOutputLayerTest : public OperationTest {
 protected:
  Problem make(const OutputSize& size, Objective objective) {
    Problem problem;
    problem.op.objective = objective;
    problem.op.groups = size.groups;
    problem.op.log_z_penalty = objective == Objective::kSoftmax ? 0.125 : 0;
    const int positions = size.groups * size.positions, words = size.groups * size.candidates;
    problem.outputs = random(positions, size.dim);
    problem.words = random(words, size.dim, 1 / std::sqrt(size.dim));
    problem.targets = indexes_below(size.candidates, positions);
    problem.weights = uniform(positions, 0.5, 1.5);
    for (int p = 0; p < positions; ++p) {
      if (p % 3 == 1) problem.targets[p] = size.candidates - 1;  // a frequent word
      if (p % 5 == 4) problem.weights[p] = 0;
      problem.targets[p] += p / size.positions * size.candidates;
    }
    if (size.groups > 1) problem.inverse_probs = uniform(words, 1, 3);
    return problem;
  }

  SparseView positions_of_targets(const Problem& problem) {
    SparseMatrix positions;
    for (int w = 0; w < problem.words.rows; ++w) {
      for (int p = 0; p < problem.outputs.rows; ++p) {
        if (problem.targets[p] == w) positions.add(p, problem.weights[p]);
      }
      positions.end_row();
    }
    return input(positions);
  }

  OutputLayer upload(const Problem& problem, Results results) {
    OutputLayer op = problem.op;
    op.outputs = input(problem.outputs);
    op.words = input(problem.words);
    op.targets = input(problem.targets);
    op.weights = input(problem.weights);
    if (!problem.inverse_probs.empty()) op.inverse_probs = input(problem.inverse_probs);
    if (results == Results::kNormalizers || results == Results::kAll) {
      op.log_normalizers = unset(1, op.outputs.rows).data;
    }
    if (results == Results::kSums || results == Results::kAll) {
      op.sums = put_one(ObjectiveSums{100, 100, 100, 100, 100});
    }
    if (results >= Results::kOutputGradient) {
      op.output_gradient = unset(op.outputs.rows, op.outputs.cols);
    }
    if (results == Results::kAll) {
      op.word_gradient = unset(op.words.rows, op.words.cols);
      op.positions_of_targets = positions_of_targets(problem);
    }
    return op;
  }

  void check(const Problem& problem, const Solution& wanted, Results results = Results::kAll,
             double tolerance = 1e-5) {
    SCOPED_TRACE(testing::Message()
                 << "objective " << static_cast<int>(problem.op.objective) << ", groups "
                 << problem.op.groups << ", block_scores " << problem.op.block_scores);
    const OutputLayer op = upload(problem, results);
    run([&] { device().run(op); });
    if (op.sums) {
      EXPECT_TRUE(close(as_table(get_one(op.sums)), as_table(wanted.sums, 100), 1e-5));
    }
    if (op.log_normalizers) {
      EXPECT_TRUE(close(get(op.log_normalizers, op.outputs.rows), wanted.log_normalizers));
    }
    if (op.output_gradient.data) {
      EXPECT_TRUE(close_overall(get(op.output_gradient), wanted.output_gradient, tolerance));
    }
    if (op.word_gradient.data) {
      EXPECT_TRUE(close_overall(get(op.word_gradient), wanted.word_gradient, tolerance));
    }
  }
};

TEST_P(DeviceOutputLayerTest, ScoresTargets) {
  for (const auto [rows, cols] : kShapes) {
    const Table outputs = random(rows, cols), words = random(5, cols, 1 / std::sqrt(cols));
    const std::vector<int32_t> targets = indexes_below(5, rows);
    const ConstView output_view = input(outputs), word_view = input(words);
    const int32_t* target_list = input(targets);
    float* scores = unset(1, rows).data;
    run([&] { device().run(TargetScores{output_view, word_view, target_list, scores}); });
    const Table z = product(outputs, transposed(words));
    EXPECT_TRUE(
        close(get(scores, rows), tabulate(1, rows, [&](int, int p) { return z(p, targets[p]); })));
  }
}

TEST_P(DeviceOutputLayerTest, MatchesTheReference) {
  for (const OutputSize size : {OutputSize{1, 0, 3, 2},
                                {1, 1, 1, 1},
                                {5, 1, 2, 3},
                                {3, 7, 13, 37},
                                {1, 5, 5003, 6},
                                {1, 601, 11, 5},
                                {2, 16, 64, 131}}) {
    for (const Objective objective : kObjectives) {
      const Problem problem = make(size, objective);
      check(problem, solve(problem));
    }
  }
}

TEST_P(DeviceOutputLayerTest, GivesTheSameAtAnyBlockSize) {
  for (const OutputSize size : {OutputSize{1, 11, 211, 7}, {5, 7, 19, 7}}) {
    for (const Objective objective : kObjectives) {
      Problem problem = make(size, objective);
      problem.op.den_term_limit = -2;
      const Solution wanted = solve(problem);
      for (const int64_t block_scores : {1, 15, 60, 300, 700}) {
        if (block_scores == 1 && size.groups == 1) continue;
        problem.op.block_scores = block_scores;
        check(problem, wanted);
        check(problem, wanted, Results::kSums);
      }
    }
  }
}

TEST_P(DeviceOutputLayerTest, LeavesOutResults) {
  for (const Objective objective : kObjectives) {
    Problem problem = make({2, 7, 19, 5}, objective);
    problem.op.den_term_limit = -2;
    for (const Results results :
         {Results::kNormalizers, Results::kSums, Results::kOutputGradient}) {
      check(problem, solve(problem), results);
    }
  }
}

TEST_P(DeviceOutputLayerTest, DampsOnlyPastTheLimit) {
  for (const float limit : {-10.F, -1000.F}) {
    Problem problem = make({3, 7, 19, 5}, Objective::kLinearized);
    problem.op.den_term_limit = limit;
    const Solution wanted = solve(problem);
    EXPECT_EQ(wanted.damped, limit == -10);
    check(problem, wanted);
  }
}

TEST_P(DeviceOutputLayerTest, TakesVeryLargeScores) {
  for (const Objective objective : kObjectives) {
    for (const int64_t block_scores : {40, 1 << 20}) {
      Problem problem = make({1, 9, 101, 2}, objective);
      problem.op.block_scores = block_scores;
      problem.op.log_z_penalty = 0;
      // Whole numbers, so that the scores are exact. Some positions have only very low ones.
      problem.outputs = tabulate(9, 2, [](int p, int d) { return d ? 300 * (p - 4) : p % 3 * 40; });
      problem.words = tabulate(101, 2, [](int w, int d) { return d ? 1 : w * 37 % 101 / 20 - 2; });
      check(problem, solve(problem), Results::kAll, 2e-4);
    }
  }
}

TEST_P(DeviceOutputLayerTest, ShowsNanInTheSums) {
  for (const Objective objective : kObjectives) {
    Problem problem = make({1, 3, 41, 4}, objective);
    problem.words(17, 2) = NAN;
    const OutputLayer op = upload(problem, Results::kSums);
    device().run(op);
    const ObjectiveSums sums = get_one(op.sums);
    EXPECT_FALSE(
        std::isfinite(objective == Objective::kSoftmax ? sums.log_normalizer : sums.linearized));
  }
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceOutputLayerTest);

using GpuOutputLayerTest = DeviceOutputLayerTest;

// These operands are exact in bf16, so only the scores' derivatives are rounded.
TEST_P(GpuOutputLayerTest, WorksInBf16AtAnyBlockSize) {
  open(GpuPrecision::kBf16);
  for (const Objective objective : kObjectives) {
    Problem problem = make({3, 7, 19, 7}, objective);
    for (Table* table : {&problem.outputs, &problem.words}) {
      for (double& value : table->values) value = std::round(value * 16) / 16;
    }
    for (const int64_t block_scores : {15, 60, 300, 700}) {
      problem.op.block_scores = block_scores;
      check(problem, solve(problem), Results::kAll, 1e-2);
    }
  }
}

BUNA_TEST_ON_GPUS(GpuOutputLayerTest);

}  // namespace
}  // namespace buna
