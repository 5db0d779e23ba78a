// The arguments and contracts of Device's operations. Every view and pointer is in device
// memory. Sequence batches are time-major: step t of sequence n is row t * sequences + n.
// Objectives are maximized, and gradients are sums over the minibatch.
#pragma once

#include <cstdint>

#include "matrix/view.h"

namespace buna {

// What changes from one training step to the next. It lives on the device, so that the arguments of
// a step's operations stay the same and the step can be replayed.
struct StepState {
  uint64_t seed = 0;  // of this step's dropout masks and coin tosses
  float number = 1;   // of this update, from 1
  float rate_scale = 1;
  float dropout_scale = 1;
};

// The backward pass of an operation, whose contract describes both.
template <typename Op>
struct Backward : Op {};
template <typename Op>
Backward(Op) -> Backward<Op>;

struct Fill {
  View out;
  float value = 0;
};

// out(i) = alpha * in(rows[i]) + beta * out(i). Null rows mean row i, and then `out` may be `in`.
// With beta 0, out is not read.
struct Combine {
  ConstView in;
  const int32_t* rows = nullptr;
  float alpha = 1, beta = 0;
  View out;
};

// out = alpha * a * b, element by element.
struct Multiply {
  ConstView a, b;
  float alpha = 1;
  View out;
};

// out *= *factor.
struct Scale {
  View out;
  const float* factor = nullptr;
};

// out(r, c) = column(c, 0).
struct Broadcast {
  ConstView column;
  View out;
};

// *total = beta * *total + alpha * |in|^2 + constant, accurate to single precision for any size.
// With beta 0, *total is not read.
struct SumSquares {
  ConstView in;
  double alpha = 1, beta = 0;
  double* total = nullptr;
  double constant = 0;
};

// c = alpha * op(a) * op(b) + beta * c. With beta 0, c is not read.
struct Gemm {
  ConstView a;
  bool transpose_a = false;
  ConstView b;
  bool transpose_b = false;
  View c;
  float alpha = 1;
  float beta = 0;
  bool precise = false;  // forbids rounding the operands to less than single precision
  int count = 1;         // a, b and c are each so many matrices, one below the other
  bool fine = false;     // forbids rounding them to less than TF32

  Gemm part(int i) const {
    const auto of = [&](auto all) { return all.row_range(all.rows / count * i, all.rows / count); };
    return {of(a), transpose_a, of(b), transpose_b, of(c), alpha, beta, precise, 1, fine};
  }
};

// sums[c] = alpha * (the sum over rows r of summand(r, c)), accurate to single precision however
// many rows there are. With x = a(r, c) / row_scales[r], the summands are:
enum class Summand {
  kValue,            // x
  kProduct,          // x * b(r, c)
  kReluSlope,        // x > 0
  kSigmoidSlope,     // x * (1 - x)
  kTanhSlope,        // 1 - x * x
  kTanhSlopeAtInput  // 1 - tanh(x)^2
};
struct ColumnSums {
  Summand summand = Summand::kValue;
  ConstView a;
  View sums;  // one row or one column
  ConstView b = {};
  float alpha = 1;
  const float* row_scales = nullptr;  // null means ones
};

// out(i) = beta * out(i) + the sum, in a fixed order, over the entries (c, v) of row selected[i] of
// `sparse`, of v * dense(c). With beta 0, out is not read.
struct SparseProduct {
  SparseView sparse;
  ConstView dense;
  View out;
  float beta = 0;
  const int32_t* selected = nullptr;  // null selects row i
};

enum class Nonlinearity { kNone, kRelu, kSigmoid, kTanh, kSquaredRelu };

// Forward, in place: the nonlinearity, then, unless target_rms is 0, each row is multiplied by
// row_scales[r] = 1 / sqrt(max(mean square / target_rms^2, 2^-66)).
// Backward: `gradient` goes from the output's to the input's, using `values` and `row_scales` as
// forward left them. Unit c adds repair[c] times 1 (ReLUs), 1 - 2y (sigmoid) or -y (tanh).
struct Activation {
  Nonlinearity nonlinearity = Nonlinearity::kNone;
  float target_rms = 0;
  View values;
  float* row_scales = nullptr;
  View gradient = {};
  const float* repair = nullptr;  // may be null
};

// Forward, each row of `values` becomes row_scales[r] * (itself - its mean), where the scale is
// 1 / sqrt(its variance + epsilon), and output = gains * values + biases.
// Backward: `gradient` goes from the output's to the input's, using what forward left.
struct LayerNorm {
  ConstView weights;  // the gains above the biases
  float epsilon = 0;
  View values;
  View output;                  // may be `values`, if there is to be no backward
  float* row_scales = nullptr;  // may then be null
  View gradient = {};
};

// Decides which units are repaired in this step; see self_repair_term().
struct SelfRepair {
  const float* slope_sums = nullptr;
  const float* count = nullptr;  // of the rows behind the sums
  float* terms = nullptr;
  int units = 0;
  float scale = 0;
  float lower = 0;
  float upper = 0;
  float extra_count = 0;            // added to *count; nothing is repaired while the total is 0
  const StepState* step = nullptr;  // if given, terms are doubled or zeroed on a coin toss
  uint64_t seed = 0;
};

enum class DropoutMask { kPerElement, kPerFrame, kPerSequence };

// out = in * dropout_factor(), which depends only on the seeds and the place. So the same call
// serves backward. `out` may be `in`.
struct Dropout {
  ConstView in;
  View out;
  int sequences = 1;
  DropoutMask mask = DropoutMask::kPerElement;
  float proportion = 0;  // times step->dropout_scale
  bool inverted = false;
  const StepState* step = nullptr;
  uint64_t seed = 0;
  // For a part of a batch, which gets its part of that batch's mask; see BatchShape.
  int first_sequence = 0;
  int other_sequences = 0;
};

// Scales a recurrent value and limits the derivative through it; see truncation_factor().
struct Truncation {
  float scale = 1;
  float clipping_threshold = 30;  // 0 is off
  float zeroing_threshold = 15;   // 0 is off
  int zeroing_interval = 20;
  int recurrence_interval = 1;
};

// The recurrence of an LSTM with C cells, R recurrent values and O >= R outputs, over all steps.
// With c' and r' the cell and the first R outputs at step t - delay:
//
//   (a_i, a_f, a_g, a_o) = gates + recurrent_weights * (recurrent_truncation.scale * r')
//   c'' = carry_scale() * c'
//   i = sigmoid(a_i + p_i c'')    f = sigmoid(a_f + p_f c'')    g = tanh(a_g)
//   c = cell_scale() * (f c'' + i g)    o = sigmoid(a_o + p_o c)    m = o tanh(c)
//   output = projection * (m, 1), or m
//
// Backward, a joint LSTM applies cell_truncation to the derivatives that step t + delay sends to
// the scaled c' and r', taken as one row. Otherwise recurrent_truncation acts on the latter alone,
// and cell_truncation on the whole derivative of c.
struct Lstm {
  int steps = 0;
  int sequences = 0;
  int delay = 1;
  bool joint = true;
  Truncation cell_truncation;
  Truncation recurrent_truncation;
  ConstView recurrent_weights;  // 4C x R
  ConstView peepholes;          // 3 x C: i, f, o
  ConstView projection;         // O x (C + 1), the bias last; or empty, and then O = R = C

  // steps * sequences x 4C. Forward turns the input's share of a into (i, f, g, o). Backward turns
  // those into the derivatives of a.
  View gates;
  // These two begin with `delay` steps of history, which the caller fills.
  View cells;    // (delay + steps) * sequences x C
  View outputs;  // (delay + steps) * sequences x O
  View hidden;   // steps * sequences x C: m. Empty without a projection.

  // Backward only. steps * sequences x O; the recurrence's share is added to it.
  View output_gradient;
  // 5 x C, for i, f, g, o and tanh(c); used as Activation::repair is. May be empty.
  ConstView repair;

  BUNA_HOST_DEVICE float cell_scale() const { return joint ? 1 : cell_truncation.scale; }
  BUNA_HOST_DEVICE float carry_scale() const { return joint ? cell_truncation.scale : 1; }
};

// One step of Lstm without its products, for a row of each view.
struct LstmCell {
  View gates;  // all of a; overwritten
  ConstView peepholes, earlier_cells;
  View cells, hidden;
  float carry_scale = 1, cell_scale = 1;
};

// The recurrence of a GRU with C cells, over all steps. With h' the output of the step before:
//
//   (a_r, a_z, a_n) = gates    (b_r, b_z, b_n) = products + weights * h'
//   r = sigmoid(a_r + b_r)    z = sigmoid(a_z + b_z)    n = tanh(a_n + r b_n)
//   h = (1 - z) n + z h'
struct Gru {
  int steps = 0;
  int sequences = 0;
  ConstView weights;  // 3C x C
  // Each is steps * sequences x 3C. Forward turns them into (r, z, n) and into b. Backward turns
  // those into the derivatives of a and of b.
  View gates, products;
  View outputs;               // (1 + steps) * sequences x C; the caller fills the first step
  View output_gradient = {};  // backward only; the recurrence's share is added to it
};

// One step of that without its product, for a row of each view.
struct GruCell {
  View gates;
  ConstView products;  // all of b
  ConstView earlier;
  View outputs;
};

// scores[p] = outputs(p) . words(targets[p]).
struct TargetScores {
  ConstView outputs, words;
  const int32_t* targets = nullptr;
  float* scores = nullptr;
};

// Sums over positions, each term multiplied by the position's weight.
struct ObjectiveSums {
  double weight = 0;
  double target_score = 0;    // z of the target
  double linearized = 0;      // 1 - sum_w r_w f(z_w); only for Objective::kLinearized
  double log_normalizer = 0;  // log Z
  double squared_log_normalizer = 0;

  BUNA_HOST_DEVICE ObjectiveSums& operator+=(const ObjectiveSums& other) {
    weight += other.weight;
    target_score += other.target_score;
    linearized += other.linearized;
    log_normalizer += other.log_normalizer;
    squared_log_normalizer += other.squared_log_normalizer;
    return *this;
  }
};

// With z_w = output . words(w), r_w = inverse_probs[w], Z = sum_w r_w exp(z_w) and k the target, a
// position adds its weight times:
enum class Objective {
  // z_k + 1 - sum_w r_w f(z_w), where f(z) is exp(z) below 0 and 1 + z above. The gradient of the
  // sum over w is multiplied by den_term_factor() of this call's totals.
  kLinearized,
  // z_k - log Z - log_z_penalty * (log Z)^2.
  kSoftmax
};

// The output layer with its objective and gradients. Positions are cut into `groups` equal runs,
// and so are the rows of `words`: each group is scored against its own candidate words. Z is
// computed without overflow for any finite scores.
struct OutputLayer {
  Objective objective = Objective::kSoftmax;
  ConstView outputs;  // positions x D
  ConstView words;    // groups * candidates x D
  int groups = 1;
  const int32_t* targets = nullptr;      // for each position, a row of `words` that its group owns
  const float* weights = nullptr;        // for each position
  const float* inverse_probs = nullptr;  // above 0, for each row of `words`; null means ones
  float den_term_limit = 0;
  float log_z_penalty = 0;
  // How many scores to hold at once, about. Memory never grows with positions times words.
  int64_t block_scores = int64_t{1} << 22;

  // Results. Each may be left out, but word_gradient needs output_gradient.
  ObjectiveSums* sums = nullptr;  // added to
  float* log_normalizers = nullptr;
  View output_gradient;  // overwritten
  View word_gradient;    // overwritten
  // For word_gradient: row w lists the positions whose target is w, with their weights.
  SparseView positions_of_targets;
};

}  // namespace buna
