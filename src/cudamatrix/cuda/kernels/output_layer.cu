// The scores are made a tile at a time. One kernel folds a tile into each position's running sums
// and turns it into the derivative of the normalizing term, from which two more products make the
// gradients. The targets' term and den_term_factor(), which needs the totals, come last.
#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/lanes.cuh"
#include "cudamatrix/cuda/kernels/launch.cuh"

namespace buna::gpu {
namespace {

constexpr int kWideTile = 128;

struct Range {
  int first, count;
};

// The same positions and candidates of each of several groups.
struct Tile {
  Range groups, positions, candidates;
  int group_positions, group_candidates;  // of a whole group
  View scores;                            // one row for each position of each group
  // With bf16 products, rounded copies of the operation's matrices, and room for the derivatives.
  Bf16View outputs, words, derivatives;

  BUNA_HOST_DEVICE int first_position() const {
    return groups.first * group_positions + positions.first;
  }
  BUNA_HOST_DEVICE int first_word() const {
    return groups.first * group_candidates + candidates.first;
  }
};

// What is known of a position from the candidates so far.
struct RunningSums {
  float largest;     // score
  float normalizer;  // Z / exp(largest)
  float linearized;  // the sum of r f(z)
  float target_score;

  __device__ double log_normalizer() const {
    return largest + static_cast<double>(logf(normalizer));
  }
};

enum class Pass { kSum, kDifferentiate, kBoth };

// One block's row of a tile.
struct ScoreRow {
  float* scores;
  Bf16* derivatives;  // null if they replace the scores
  int count;
  int position;
  int target;  // may lie outside the row
  const float* inverse_probs;

  __device__ float inverse_prob(int c) const { return inverse_probs ? inverse_probs[c] : 1; }
};

__device__ ScoreRow score_row(const OutputLayer& op, const Tile& tile) {
  const int group = blockIdx.x / tile.positions.count, offset = blockIdx.x % tile.positions.count;
  const int position = tile.first_position() + group * tile.group_positions + offset;
  const int first_word = tile.first_word() + group * tile.group_candidates;
  return {tile.scores.row(blockIdx.x),
          tile.derivatives.empty() ? nullptr : tile.derivatives.row(blockIdx.x),
          tile.candidates.count,
          position,
          op.targets ? op.targets[position] - first_word : -1,
          op.inverse_probs ? op.inverse_probs + first_word : nullptr};
}

__device__ RunningSums add_row(Objective objective, const ScoreRow& row, RunningSums sums) {
  if (row.target >= 0 && row.target < row.count) sums.target_score = row.scores[row.target];
  float largest = sums.largest;
  share_in_block(row.count, [&](int c) { largest = fmaxf(largest, row.scores[c]); });
  largest = block_reduce(largest, [](float a, float b) { return fmaxf(a, b); });
  float normalizer = 0, linearized = 0;
  share_in_block(row.count, [&](int c) {
    const float z = row.scores[c];
    normalizer += row.inverse_prob(c) * expf(z - largest);
    if (objective == Objective::kLinearized) {
      linearized += row.inverse_prob(c) * linearized_exp(z, linearized_slope(z));
    }
  });
  sums.normalizer = sums.normalizer * expf(sums.largest - largest) + block_sum(normalizer);
  sums.largest = largest;
  if (objective == Objective::kLinearized) sums.linearized += block_sum(linearized);
  return sums;
}

__device__ void differentiate_row(const OutputLayer& op, const ScoreRow& row,
                                  const RunningSums& sums) {
  const bool softmax = op.objective == Objective::kSoftmax;
  float factor = -op.weights[row.position];
  if (softmax) {
    factor *=
        (1 + 2 * op.log_z_penalty * static_cast<float>(sums.log_normalizer())) / sums.normalizer;
  }
  share_in_block(row.count, [&](int c) {
    const float z = row.scores[c];
    const float slope = softmax ? expf(z - sums.largest) : linearized_slope(z);
    const float derivative = factor * row.inverse_prob(c) * slope;
    if (row.derivatives) {
      row.derivatives[c] = to_bf16(derivative);
    } else {
      row.scores[c] = derivative;
    }
  });
}

void fold_scores(const Stream& stream, const OutputLayer& op, const Tile& tile, Pass pass,
                 RunningSums* all_sums) {
  for_each_row(stream, tile.scores.rows, tile.scores.cols / 2, [=] __device__() {
    const ScoreRow row = score_row(op, tile);
    const bool fresh = pass != Pass::kDifferentiate && tile.candidates.first == 0;
    RunningSums sums = fresh ? RunningSums{-FLT_MAX, 0, 0, 0} : all_sums[row.position];
    if (pass != Pass::kDifferentiate) {
      sums = add_row(op.objective, row, sums);  // its barriers follow the reads above
      if (threadIdx.x == 0) all_sums[row.position] = sums;
    }
    if (pass != Pass::kSum) differentiate_row(op, row, sums);
  });
}

// Covers all the candidates of the tile's positions, with products of either kind.
template <typename Product, typename Operand = decltype(Product::a)>
void multiply_tiles(const Stream& stream, const Blas& blas, const OutputLayer& op, Tile tile,
                    Pass pass, RunningSums* sums, Operand all_outputs, Operand all_words,
                    Operand all_derivatives) {
  const int width = tile.scores.cols, groups = tile.groups.count, rows = tile.positions.count;
  for (int first = 0; first < tile.group_candidates; first += width) {
    const int cols = std::min(width, tile.group_candidates - first);
    tile.candidates = {first, cols};
    tile.scores.cols = cols;
    const Operand outputs = all_outputs.row_range(tile.first_position(), rows);
    // Calls body(first column, words, derivatives). Tensor cores want a multiple of 8 columns, so
    // the odd few of a wide tile get products of their own.
    const auto for_parts = [&](const auto& body) {
      const int aligned = groups == 1 && cols > kWideTile ? cols / 8 * 8 : cols;
      for (const auto& [col, count] : {Range{0, aligned}, Range{aligned, cols - aligned}}) {
        if (count == 0) continue;
        body(col, all_words.row_range(tile.first_word() + col, count),
             all_derivatives.row_range(0, rows).col_range(col, count));
      }
    };
    for_parts([&](int col, Operand words, Operand /*derivatives*/) {
      const View scores = tile.scores.row_range(0, rows).col_range(col, words.rows);
      blas.multiply(Product{outputs, false, words, true, scores},
                    {groups, tile.group_positions, tile.group_candidates, rows});
    });
    fold_scores(stream, op, tile, pass, sums);
    if (pass == Pass::kSum) continue;
    for_parts([&](int col, Operand words, Operand derivatives) {
      blas.multiply(Product{derivatives, false, words, false,
                            op.output_gradient.row_range(tile.first_position(), rows), 1,
                            first + col == 0 ? 0.F : 1.F},
                    {groups, rows, tile.group_candidates, tile.group_positions});
      if (op.word_gradient.empty()) return;
      blas.multiply(Product{derivatives, true, outputs, false,
                            op.word_gradient.row_range(tile.first_word() + col, words.rows), 1,
                            tile.positions.first == 0 ? 0.F : 1.F},
                    {groups, rows, tile.group_positions, tile.group_candidates});
    });
  }
}

void sweep_candidates(const Stream& stream, const Blas& blas, const OutputLayer& op,
                      const Tile& tile, Pass pass, RunningSums* sums) {
  if (tile.derivatives.empty()) {
    multiply_tiles<Gemm, ConstView>(stream, blas, op, tile, pass, sums, op.outputs, op.words,
                                    tile.scores);
  } else {
    multiply_tiles<Bf16Gemm>(stream, blas, op, tile, pass, sums, tile.outputs, tile.words,
                             tile.derivatives);
  }
}

void sweep(const Stream& stream, const Blas& blas, const OutputLayer& op, const Tile& tile,
           RunningSums* sums) {
  if (op.output_gradient.empty()) {
    sweep_candidates(stream, blas, op, tile, Pass::kSum, sums);
  } else if (op.objective == Objective::kLinearized || tile.scores.cols == tile.group_candidates) {
    sweep_candidates(stream, blas, op, tile, Pass::kBoth, sums);
  } else {  // the softmax's derivative needs the whole of Z
    sweep_candidates(stream, blas, op, tile, Pass::kSum, sums);
    sweep_candidates(stream, blas, op, tile, Pass::kDifferentiate, sums);
  }
}

struct TileSize {
  int groups, positions, candidates;
};

// Whole groups if they fit, else whole rows, unless so few would fit that the products would spend
// their time reading the words again and again.
TileSize tile_size(int groups, int positions, int candidates, int64_t block_scores) {
  const auto fitting = [&](int64_t size, int most) {
    const int64_t count = std::clamp<int64_t>(block_scores / size, 1, most);
    return static_cast<int>(count < most && count > 8 ? count / 8 * 8 : count);  // stays aligned
  };
  const int side = static_cast<int>(std::ceil(std::sqrt(std::max<int64_t>(block_scores, 1))));
  const int rows = fitting(candidates, positions);
  if (rows < std::min(positions, side / 16) || candidates > block_scores) {
    return {1, std::min(positions, side), fitting(std::min(positions, side), candidates)};
  }
  return {fitting(int64_t{positions} * candidates, groups), rows, candidates};
}

// Also sets *damping to den_term_factor().
void add_totals(const Stream& stream, const OutputLayer& op, const RunningSums* sums,
                float* damping) {
  for_each_row(stream, 1, op.outputs.rows, [=] __device__() {
    ObjectiveSums own;
    share_in_block(op.outputs.rows, [&](int p) {
      const double weight = op.weights ? op.weights[p] : 0, log_z = sums[p].log_normalizer();
      const double linearized = op.objective == Objective::kLinearized ? 1 - sums[p].linearized : 0;
      own += {weight, weight * sums[p].target_score, weight * linearized, weight * log_z,
              weight * log_z * log_z};
      if (op.log_normalizers) op.log_normalizers[p] = static_cast<float>(log_z);
    });
    const ObjectiveSums total{block_sum(own.weight), block_sum(own.target_score),
                              block_sum(own.linearized), block_sum(own.log_normalizer),
                              block_sum(own.squared_log_normalizer)};
    if (threadIdx.x != 0) return;
    *damping =
        op.objective == Objective::kLinearized ? den_term_factor(total, op.den_term_limit) : 1;
    if (op.sums) *op.sums += total;
  });
}

}  // namespace

void BackEnd::perform(const TargetScores& op) {
  for_each_row(stream_, op.outputs.rows, op.outputs.cols, [=] __device__() {
    const float* output = op.outputs.row(blockIdx.x);
    const float* word = op.words.row(op.targets[blockIdx.x]);
    const float score =
        block_sum<float>(op.outputs.cols, [&](int c) { return output[c] * word[c]; });
    if (threadIdx.x == 0) op.scores[blockIdx.x] = score;
  });
}

void BackEnd::perform(const OutputLayer& op) {
  if (op.outputs.empty()) return fill(op.word_gradient, 0);
  const int positions = op.outputs.rows / op.groups, candidates = op.words.rows / op.groups;
  BUNA_ASSERT(op.outputs.rows % op.groups == 0 && op.words.rows % op.groups == 0 && candidates > 0);
  // A large card needs large products to be busy.
  const int64_t block_scores = op.block_scores * divide_up(stream_.card().multiprocessors, 32);
  const TileSize size = tile_size(op.groups, positions, candidates, block_scores);
  const View scores = matrix_.resize(size.groups * size.positions, size.candidates);
  floats_.resize(1 + op.outputs.rows * sizeof(RunningSums) / sizeof(float));
  float* damping = floats_.data();
  auto* sums = reinterpret_cast<RunningSums*>(damping + 1);
  Tile tile{};
  tile.group_positions = positions;
  tile.group_candidates = candidates;
  // Scores that are only reported are not worth bf16's error.
  if (uses_bf16() && !op.output_gradient.empty()) {
    tile.outputs = rounded_[0].assign(stream_, op.outputs);
    tile.words = rounded_[1].assign(stream_, op.words);
    tile.derivatives = rounded_[2].resize(scores.rows, scores.cols);
  }

  for (int group = 0; group < op.groups; group += size.groups) {
    for (int position = 0; position < positions; position += size.positions) {
      tile.groups = {group, std::min(size.groups, op.groups - group)};
      tile.positions = {position, std::min(size.positions, positions - position)};
      tile.scores = scores.row_range(0, tile.groups.count * tile.positions.count);
      sweep(stream_, blas_, op, tile, sums);
    }
  }
  add_totals(stream_, op, sums, damping);

  const View gradient = op.output_gradient;
  for_each_element(stream_, gradient.rows, gradient.cols, [=] __device__(int p, int c) {
    gradient(p, c) = *damping * gradient(p, c) + op.weights[p] * op.words(op.targets[p], c);
  });
  perform(SparseProduct{op.positions_of_targets, op.outputs, op.word_gradient, 1}, damping);
}

}  // namespace buna::gpu
