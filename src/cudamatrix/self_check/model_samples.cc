// Recurrences, attention and the output layer.
#include <cmath>

#include "cudamatrix/self_check/samples.h"

namespace buna {
namespace {

constexpr int kCells = 37, kHead = 6;

// A short projected one goes by stages, and a longer one is folded. The last has more gates than a
// tile of the persistent kernel is deep.
template <typename Visit>
void for_lstms(Operands& in, const Visit& visit) {
  visit(sample_lstm(in, 3, 3, kCells, 10));
  Lstm separate = sample_lstm(in, 7, 2, 13, 6, 2);
  separate.joint = false;
  visit(separate);
  visit(sample_lstm(in, 3, 2, 67, 0));
}

Gru gru(Operands& in) {
  constexpr int kSteps = 3, kSequences = 2, kRows = kSteps * kSequences;
  return {kSteps,
          kSequences,
          in.matrix(3 * kCells, kCells, -0.2F, 0.2F),
          in.matrix(kRows, 3 * kCells),
          in.matrix(kRows, 3 * kCells),
          in.matrix(kRows + kSequences, kCells),
          in.matrix(kRows, kCells)};
}

OutputLayer output_layer(Operands& in, Objective objective, int groups, int candidates) {
  constexpr int kPositions = 6, kDim = 11;
  const int words = groups * candidates;
  std::vector<int32_t> targets, offsets{0}, positions;
  for (int p = 0; p < kPositions; ++p) {
    targets.push_back(p * groups / kPositions * candidates + (candidates - 1 + 3 * p) % candidates);
  }
  for (int word = 0; word < words; ++word) {
    for (int p = 0; p < kPositions; ++p) {
      if (targets[p] == word) positions.push_back(p);
    }
    offsets.push_back(static_cast<int32_t>(positions.size()));
  }
  OutputLayer op;
  op.objective = objective;
  op.outputs = in.matrix(kPositions, kDim);
  op.words = in.matrix(words, kDim, -0.5F, 0.5F);
  op.groups = groups;
  op.targets = in.array(targets);
  op.weights = in.floats(kPositions, 0.5F, 0.5F);
  op.inverse_probs = in.floats(words, 1, 2);
  op.den_term_limit = -2;
  op.log_z_penalty = 0.1F;
  op.sums = in.array<ObjectiveSums, double>({{}});
  op.log_normalizers = in.floats(kPositions);
  op.output_gradient = in.matrix(kPositions, kDim);
  op.word_gradient = in.matrix(words, kDim, 0, 0);
  op.positions_of_targets = {in.array(offsets), in.array(positions), op.weights, words};
  return op;
}

}  // namespace

Lstm sample_lstm(Operands& in, int steps, int sequences, int cells, int projection, int delay) {
  const int rows = steps * sequences, all_rows = rows + delay * sequences;
  const int outputs = projection > 0 ? projection : cells,
            recurrent = projection > 0 ? projection / 2 : cells;
  const float size = 1 / std::sqrt(static_cast<float>(cells));
  Lstm op;
  op.steps = steps;
  op.sequences = sequences;
  op.delay = delay;
  op.cell_truncation = op.recurrent_truncation = {0.9F, 0.5F, 0};
  op.recurrent_weights = in.matrix(4 * cells, recurrent, -2 * size, 2 * size);
  op.peepholes = in.matrix(3, cells);
  op.gates = in.matrix(rows, 4 * cells);
  op.cells = in.matrix(all_rows, cells);
  op.outputs = in.matrix(all_rows, outputs);
  op.output_gradient = in.matrix(rows, outputs);
  op.repair = in.matrix(5, cells, 0, 0.1F);
  if (projection == 0) return op;
  op.projection = in.matrix(projection, cells + 1, -2 * size, 2 * size);
  op.hidden = in.matrix(rows, cells);
  return op;
}

template <>
void run_sample<Lstm>(Operands& in) {
  for_lstms(in, [&](const Lstm& op) { in.run({op}); });
}

template <>
void run_sample<Backward<Lstm>>(Operands& in) {
  for_lstms(in, [&](const Lstm& op) { in.run({op, Backward{op}}); });
}

template <>
void run_sample<LstmCell>(Operands& in) {
  in.run({LstmCell{in.scratch(3, 4 * kCells), in.matrix(3, kCells), in.matrix(3, kCells),
                   in.matrix(3, kCells), in.matrix(3, kCells), 0.9F, 0.8F}});
}

template <>
void run_sample<Gru>(Operands& in) {
  in.run({gru(in)});
}

template <>
void run_sample<Backward<Gru>>(Operands& in) {
  const Gru op = gru(in);
  in.run({op, Backward{op}});
}

template <>
void run_sample<GruCell>(Operands& in) {
  in.run({GruCell{in.scratch(3, 3 * kCells), in.matrix(3, 3 * kCells), in.matrix(3, kCells),
                  in.matrix(3, kCells)}});
}

template <>
void run_sample<RmsNorm>(Operands& in) {
  in.run({RmsNorm{in.matrix(3, 133), in.floats(133), 1e-5F}});
}

template <>
void run_sample<SelfGate>(Operands& in) {
  in.run({SelfGate{in.matrix(3, kCells), in.matrix(3, kCells), in.matrix(3, kCells), 1.6F, 0.07F}});
}

template <>
void run_sample<Rotation>(Operands& in) {
  in.run({Rotation{in.matrix(5, 3 * kHead), kHead, in.floats(kHead / 2, 0, 1), in.indexes(5, 20)}});
}

template <>
void run_sample<TreeAttention>(Operands& in) {
  in.run({TreeAttention{in.matrix(3, 4 * kHead), in.matrix(9, 2 * kHead), in.matrix(9, 2 * kHead),
                        kHead, in.array<int32_t>({0, 1, 4, 41}), in.indexes(41, 9),
                        in.matrix(3, 4 * kHead)}});
}

template <>
void run_sample<TargetScores>(Operands& in) {
  in.run({TargetScores{in.matrix(5, 133), in.matrix(9, 133), in.indexes(5, 9), in.floats(5)}});
}

// With samples; with a wide softmax; and with one in several tiles.
template <>
void run_sample<OutputLayer>(Operands& in) {
  in.run({output_layer(in, Objective::kLinearized, 3, 9),
          output_layer(in, Objective::kSoftmax, 1, 141)});
  OutputLayer tiled = output_layer(in, Objective::kSoftmax, 1, 77);
  tiled.block_scores = 8;
  in.run({tiled});
}

}  // namespace buna
