// Sums, products and the operations on rows and elements.
#include "cudamatrix/self_check/samples.h"

namespace buna {
namespace {

constexpr int kRows = 7, kCols = 37, kWide = 301;

template <typename Visit>
void for_activations(Operands& in, const Visit& visit) {
  for (const Nonlinearity kind : {Nonlinearity::kRelu, Nonlinearity::kSigmoid, Nonlinearity::kTanh,
                                  Nonlinearity::kSquaredRelu}) {
    for (const float rms : {0.F, 0.5F}) {
      visit(Activation{kind, rms, in.matrix(3, 133), in.floats(3), in.matrix(3, 133),
                       in.floats(133)});
    }
  }
}

LayerNorm layer_norm(Operands& in) {
  return {in.matrix(2, 133), 1e-5F,        in.matrix(3, 133),
          in.matrix(3, 133), in.floats(3), in.matrix(3, 133)};
}

BatchNorm batch_norm(Operands& in) {
  constexpr int kUnits = 5;
  BatchNorm op;
  op.input = in.matrix(kRows, 3 * kUnits);
  op.scale = in.matrix(1, kUnits);
  op.shift = in.matrix(1, kUnits);
  op.residual = in.matrix(kRows, 3 * kUnits);
  op.output = in.matrix(kRows, 3 * kUnits);
  op.relu = true;
  op.running = in.matrix(3, kUnits, 1, 1);
  op.running_rate = 0.1F;
  op.statistics = in.matrix(2, kUnits);
  op.output_gradient = in.matrix(kRows, 3 * kUnits);
  op.input_gradient = in.matrix(kRows, 3 * kUnits);
  op.scale_gradient = in.matrix(1, kUnits);
  op.shift_gradient = in.matrix(1, kUnits);
  return op;
}

}  // namespace

template <>
void run_sample<Fill>(Operands& in) {
  in.run({Fill{in.matrix(kRows, kCols), 2}, Fill{in.matrix(3, 4 * kWide).col_range(1, 1100), -1}});
}

template <>
void run_sample<Combine>(Operands& in) {
  in.run({Combine{in.matrix(5, kCols), in.indexes(kRows, 5), 2, 0, in.matrix(kRows, kCols)},
          Combine{in.matrix(3, kWide), nullptr, -1, 0.5F, in.matrix(3, kWide)}});
}

template <>
void run_sample<Multiply>(Operands& in) {
  in.run({Multiply{in.matrix(kRows, kCols), in.matrix(kRows, kCols), 2, in.matrix(kRows, kCols)}});
}

template <>
void run_sample<Scale>(Operands& in) {
  in.run({Scale{in.matrix(kRows, kCols), in.floats(1)}});
}

template <>
void run_sample<Broadcast>(Operands& in) {
  in.run({Broadcast{in.matrix(kCols, 1), in.matrix(19, kCols)}});
}

template <>
void run_sample<SumSquares>(Operands& in) {
  double* total = in.array<double>({1});
  in.run({SumSquares{in.matrix(kRows, kWide), 2, 0, total, 30},
          SumSquares{in.matrix(kRows, kCols), 1, 0.5, total},
          SumSquares{in.matrix(1, 3), 1, 0, in.array<double>({1})}});
}

template <>
void run_sample<ColumnSums>(Operands& in) {
  in.run({ColumnSums{Summand::kProduct, in.matrix(131, kCols), in.matrix(1, kCols),
                     in.matrix(131, kCols), 2},
          ColumnSums{Summand::kTanhSlopeAtInput,
                     in.matrix(kRows, 5),
                     in.matrix(5, 1),
                     {},
                     1,
                     in.floats(kRows, 1, 2)}});
}

template <>
void run_sample<Gemm>(Operands& in) {
  const auto operand = [&](bool transposed, int rows, int cols) {
    return transposed ? in.matrix(cols, rows) : in.matrix(rows, cols);
  };
  for (int i = 0; i < 4; ++i) {
    const bool left = i % 2 == 1, right = i >= 2;
    in.run({Gemm{operand(left, 19, kCols), left, operand(right, kCols, 21), right,
                 in.matrix(19, 21), 0.5F, left ? 1.F : 0.F, i == 3}});
  }
  in.run({Gemm{in.matrix(3 * 16, 24), false, in.matrix(3 * 24, 8), false, in.matrix(3 * 16, 8), 1,
               0, false, 3}});
}

template <>
void run_sample<SparseProduct>(Operands& in) {
  in.run(
      {SparseProduct{in.sparse(kRows, 11, 70), in.matrix(11, kCols), in.matrix(kRows, kCols), 0.5F},
       SparseProduct{in.sparse(kRows, 11, 3), in.matrix(11, 5), in.matrix(4, 5), 0,
                     in.indexes(4, kRows)}});
}

template <>
void run_sample<Activation>(Operands& in) {
  for_activations(in, [&](const Activation& op) { in.run({op}); });
}

template <>
void run_sample<Backward<Activation>>(Operands& in) {
  for_activations(in, [&](const Activation& op) { in.run({op, Backward{op}}); });
}

template <>
void run_sample<SelfRepair>(Operands& in) {
  const auto repair = [&](int units, const StepState* coin) {
    return SelfRepair{in.floats(units, 0, 10),
                      in.floats(1, 10, 10),
                      in.floats(units),
                      units,
                      1,
                      0.3F,
                      0.7F,
                      0,
                      coin};
  };
  in.run({repair(kWide, nullptr), repair(kCols, in.step_state())});
}

template <>
void run_sample<Dropout>(Operands& in) {
  for (const DropoutMask mask :
       {DropoutMask::kPerElement, DropoutMask::kPerFrame, DropoutMask::kPerSequence}) {
    in.run(
        {Dropout{in.matrix(6, kCols), in.matrix(6, kCols), 3, mask, 0.4F, true, in.step_state()}});
  }
}

template <>
void run_sample<LayerNorm>(Operands& in) {
  in.run({layer_norm(in)});
}

template <>
void run_sample<Backward<LayerNorm>>(Operands& in) {
  const LayerNorm op = layer_norm(in);
  in.run({op, Backward{op}});
}

template <>
void run_sample<BatchNorm>(Operands& in) {
  for (const bool training : {true, false}) {
    BatchNorm op = batch_norm(in);
    op.training = training;
    if (!training) op.statistics = in.scratch(2, op.units());
    in.run({op});
  }
}

template <>
void run_sample<Backward<BatchNorm>>(Operands& in) {
  const BatchNorm op = batch_norm(in);
  in.run({op, Backward{op}});
}

}  // namespace buna
