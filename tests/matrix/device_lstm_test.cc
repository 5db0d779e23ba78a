#include <algorithm>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

struct LstmSize {
  int steps, sequences, cells;
  int recurrent = 0, outputs = 0;  // 0 without a projection
};

// One sequence and one unit at a time.
struct ReferenceLstm {
  Lstm op;  // only its numbers
  Table weights, peepholes, projection, repair;
  Table gates, cells, outputs, hidden, output_gradient;
  int clipped = 0, zeroed = 0;

  int size() const { return cells.cols; }
  int history() const { return op.delay * op.sequences; }
  bool projected() const { return projection.rows > 0; }
  double carried(int row, int c) const {
    return (op.joint ? op.cell_truncation.scale : 1) * cells(row, c);
  }

  void forward_row(int row) {
    const int n = size(), now = row + history();
    for (int a = 0; a < 4 * n; ++a) {
      for (int r = 0; r < weights.cols; ++r) {
        gates(row, a) += weights(a, r) * op.recurrent_truncation.scale * outputs(row, r);
      }
    }
    for (int c = 0; c < n; ++c) {
      double &i = gates(row, c), &f = gates(row, n + c);
      double &g = gates(row, 2 * n + c), &o = gates(row, 3 * n + c);
      i = sigmoid(i + peepholes(0, c) * carried(row, c));
      f = sigmoid(f + peepholes(1, c) * carried(row, c));
      g = std::tanh(g);
      cells(now, c) = (op.joint ? 1 : op.cell_truncation.scale) * (f * carried(row, c) + i * g);
      o = sigmoid(o + peepholes(2, c) * cells(now, c));
      hidden(row, c) = o * std::tanh(cells(now, c));
    }
    for (int k = 0; k < outputs.cols; ++k) {
      outputs(now, k) = projected() ? projection(k, n) : hidden(row, k);
      for (int c = 0; projected() && c < n; ++c) {
        outputs(now, k) += projection(k, c) * hidden(row, c);
      }
    }
  }

  double truncation(const Truncation& rule, double squares, int row) {
    const double norm = rule.scale * std::sqrt(squares);
    const int phase = row / op.sequences - row % op.sequences;
    const double interval = rule.zeroing_interval;
    if (rule.zeroing_threshold > 0 && norm > rule.zeroing_threshold &&
        std::floor(phase / interval) != std::floor((phase - rule.recurrence_interval) / interval)) {
      ++zeroed;
      return 0;
    }
    if (rule.clipping_threshold == 0 || norm <= rule.clipping_threshold) return rule.scale;
    ++clipped;
    return rule.scale * rule.clipping_threshold / norm;
  }

  // Adds the later step's share to the output's derivative, and returns its share of the cell's.
  Table receive(int row, const Table& carried_gradient) {
    const int later = row + history();
    if (later >= gates.rows) return {1, size()};
    const Table to_output =
        product(tabulate(1, gates.cols, [&](int, int a) { return gates(later, a); }), weights);
    Table to_cell = tabulate(1, size(), [&](int, int c) { return carried_gradient(later, c); });
    const double factor =
        op.joint
            ? truncation(op.cell_truncation, squared_norm(to_output) + squared_norm(to_cell), row)
            : truncation(op.recurrent_truncation, squared_norm(to_output), row);
    for (int r = 0; r < weights.cols; ++r) output_gradient(row, r) += factor * to_output(0, r);
    for (double& value : to_cell.values) value *= op.joint ? factor : 1;
    return to_cell;
  }

  void backward_row(int row, Table& carried_gradient) {
    const int n = size();
    Table dc = receive(row, carried_gradient);
    Table dm = tabulate(1, outputs.cols, [&](int, int k) { return output_gradient(row, k); });
    if (projected()) dm = product(dm, projection);
    for (int c = 0; c < n; ++c) {
      const double o = gates(row, 3 * n + c), h = std::tanh(cells(row + history(), c));
      const double da = dm(0, c) * h * o * (1 - o) + repair(3, c) * (1 - 2 * o);
      gates(row, 3 * n + c) = da;
      dc(0, c) += dm(0, c) * o * (1 - h * h) - repair(4, c) * h + peepholes(2, c) * da;
    }
    const double factor = op.joint ? 1 : truncation(op.cell_truncation, squared_norm(dc), row);
    for (int c = 0; c < n; ++c) {
      const double i = gates(row, c), f = gates(row, n + c), g = gates(row, 2 * n + c);
      const double d = factor * dc(0, c);
      gates(row, c) = d * g * i * (1 - i) + repair(0, c) * (1 - 2 * i);
      gates(row, n + c) = d * carried(row, c) * f * (1 - f) + repair(1, c) * (1 - 2 * f);
      gates(row, 2 * n + c) = d * i * (1 - g * g) - repair(2, c) * g;
      carried_gradient(row, c) =
          d * f + peepholes(0, c) * gates(row, c) + peepholes(1, c) * gates(row, n + c);
    }
  }

  void forward() {
    for (int row = 0; row < gates.rows; ++row) forward_row(row);
  }

  void backward() {
    Table carried_gradient(gates.rows, size());
    for (int row = gates.rows - 1; row >= 0; --row) backward_row(row, carried_gradient);
  }
};

class DeviceLstmTest : public OperationTest {
 protected:
  ReferenceLstm make(const LstmSize& size, bool joint, int delay) {
    ReferenceLstm lstm;
    lstm.op.steps = size.steps;
    lstm.op.sequences = size.sequences;
    lstm.op.delay = delay;
    lstm.op.joint = joint;
    lstm.op.cell_truncation = {0.875, 0, 0, 4, delay};
    lstm.op.recurrent_truncation = {joint ? 0.875F : 0.75F, 0, 0, 3, delay};
    const int n = size.cells, rows = size.steps * size.sequences;
    const int recurrent = size.outputs ? size.recurrent : n;
    const int outputs = size.outputs ? size.outputs : n;
    lstm.weights = random(4 * n, recurrent, 1 / std::sqrt(recurrent));
    lstm.peepholes = random(3, n, 0.5);
    if (size.outputs) lstm.projection = random(outputs, n + 1, 1 / std::sqrt(n));
    lstm.repair = Table(5, n);
    lstm.gates = random(rows, 4 * n);
    lstm.cells = history_then_nan(lstm.history(), rows, n);
    lstm.outputs = history_then_nan(lstm.history(), rows, outputs);
    lstm.hidden = Table(rows, n);
    lstm.output_gradient = random(rows, outputs);
    return lstm;
  }

  Table history_then_nan(int history, int rows, int cols) {
    Table table = random(history, cols, 0.5);
    table.rows += rows;
    table.values.resize(static_cast<size_t>(table.rows) * cols, NAN);
    return table;
  }

  Lstm upload(const ReferenceLstm& lstm) {
    Lstm op = lstm.op;
    op.recurrent_weights = input(lstm.weights);
    op.peepholes = input(lstm.peepholes);
    op.gates = put(lstm.gates);
    op.cells = put(lstm.cells);
    op.outputs = put(lstm.outputs);
    if (lstm.projected()) {
      op.projection = input(lstm.projection);
      op.hidden = put(lstm.hidden);
    }
    return op;
  }

  void check(ReferenceLstm& lstm, double tolerance = 1e-5) {
    SCOPED_TRACE(testing::Message() << "joint " << lstm.op.joint << ", delay " << lstm.op.delay
                                    << ", steps " << lstm.op.steps << ", cells " << lstm.size()
                                    << ", projected " << lstm.projected());
    Lstm op = upload(lstm);
    run([&] { device().run(op); });
    lstm.forward();
    ASSERT_TRUE(close(get(op.gates), lstm.gates, tolerance));
    ASSERT_TRUE(close(get(op.cells), lstm.cells, tolerance));
    ASSERT_TRUE(close(get(op.outputs), lstm.outputs, tolerance));
    if (lstm.projected()) {
      ASSERT_TRUE(close(get(op.hidden), lstm.hidden, tolerance));
    }

    op = upload(lstm);
    op.output_gradient = put(lstm.output_gradient);
    if (squared_norm(lstm.repair) > 0) op.repair = input(lstm.repair);
    run([&] { device().run(Backward{op}); });
    lstm.backward();
    EXPECT_TRUE(close(get(op.gates), lstm.gates, tolerance));
    EXPECT_TRUE(close(get(op.output_gradient), lstm.output_gradient, tolerance));
    EXPECT_TRUE(close(get(op.cells), lstm.cells, tolerance));
    EXPECT_TRUE(close(get(op.outputs), lstm.outputs, tolerance));
  }
};

TEST_P(DeviceLstmTest, MatchesTheReferenceAtEveryDelay) {
  for (const LstmSize size : {LstmSize{7, 3, 13}, {7, 3, 13, 5, 11}, {7, 2, 8, 4, 4}}) {
    for (const bool joint : {true, false}) {
      for (const int delay : {1, 2, 3, 7, 9}) {
        ReferenceLstm lstm = make(size, joint, delay);
        check(lstm);
      }
    }
  }
}

TEST_P(DeviceLstmTest, MatchesTheReferenceAtAwkwardSizes) {
  for (const LstmSize size : {LstmSize{0, 2, 3},
                              {2, 0, 3, 1, 2},
                              {1, 1, 1},
                              {3, 1, 1, 1, 1},
                              {3, 37, 67},
                              {3, 2, 523, 19, 41},
                              {2, 131, 16, 33, 35}}) {
    for (const bool joint : {true, false}) {
      ReferenceLstm lstm = make(size, joint, 1);
      lstm.repair = random(5, size.cells, 0.1);
      check(lstm);
    }
  }
}

TEST_P(DeviceLstmTest, ClipsAndZeroes) {
  for (const LstmSize size : {LstmSize{11, 19, 37}, {11, 19, 37, 17, 37}}) {
    for (const bool joint : {true, false}) {
      for (const int delay : {1, 2}) {
        ReferenceLstm lstm = make(size, joint, delay);
        lstm.op.cell_truncation.clipping_threshold = joint ? 1.5 : 2.75;
        lstm.op.cell_truncation.zeroing_threshold = joint ? 1.25 : 2.5;
        lstm.op.recurrent_truncation.clipping_threshold = 0.75;
        lstm.op.recurrent_truncation.zeroing_threshold = 0.625;
        check(lstm);
        EXPECT_GT(lstm.clipped, 10);
        EXPECT_GT(lstm.zeroed, 10);
      }
    }
  }
}

TEST_P(DeviceLstmTest, SaturatesWithoutOverflow) {
  ReferenceLstm lstm = make({4, 3, 13}, true, 1);
  for (double& gate : lstm.gates.values) gate = gate > 0 ? 1e4 : -1e4;
  check(lstm);
}

// Checks the reference's own derivatives, without any back end's backward pass.
TEST_P(DeviceLstmTest, ReferenceGradientMatchesDifferences) {
  for (const bool joint : {true, false}) {
    const ReferenceLstm start = make({5, 2, 3, 2, 4}, joint, 2);
    const auto objective = [&](size_t element, double shift) {
      ReferenceLstm lstm = start;
      lstm.gates.values[element] += shift;
      lstm.forward();
      double sum = 0;
      for (int r = 0; r < lstm.gates.rows; ++r) {
        for (int k = 0; k < 4; ++k) {
          sum += lstm.output_gradient(r, k) * lstm.outputs(r + lstm.history(), k);
        }
      }
      return sum;
    };
    ReferenceLstm lstm = start;
    lstm.forward();
    lstm.backward();
    for (size_t i = 0; i < lstm.gates.values.size(); ++i) {
      EXPECT_NEAR(lstm.gates.values[i], (objective(i, 1e-5) - objective(i, -1e-5)) / 2e-5, 1e-8);
    }
  }
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceLstmTest);
BUNA_TEST_ON_GPU_PATHS(DeviceLstmTest);

using GpuLstmTest = DeviceLstmTest;

TEST_P(GpuLstmTest, WorksInBf16) {
  open(GpuPrecision::kBf16);
  for (const LstmSize size : {LstmSize{7, 3, 13}, {7, 3, 13, 5, 11}}) {
    for (const int delay : {1, 3, 9}) {
      ReferenceLstm lstm = make(size, delay != 3, delay);
      check(lstm, 2e-2);
    }
  }
}

TEST_P(GpuLstmTest, WorksAtSizesThatFillACard) {
  if (emulated()) GTEST_SKIP() << "needs a card, as it is too large to emulate";
  for (const LstmSize size : {LstmSize{2, 40, 256}, {2, 2, 1024}, {2, 5, 1024, 256, 512}}) {
    ReferenceLstm lstm = make(size, true, 1);
    check(lstm, 1e-4);
  }
}

BUNA_TEST_ON_GPUS(GpuLstmTest);
BUNA_TEST_ON_GPU_PATHS(GpuLstmTest);

}  // namespace
}  // namespace buna
