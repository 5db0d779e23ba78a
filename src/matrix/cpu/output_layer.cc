#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/output_layer.cc"
#include <hwy/foreach_target.h>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

// What has been summed over a position's scores so far.
struct RowSums {
  float largest = -FLT_MAX;
  double exponentials = 0;  // of r * exp(z - largest)
  double linearized = 0;    // of r * f(z)

  double log_normalizer() const { return largest + std::log(exponentials); }
};

// Adds a run of scores to `sums`. With `keep`, each score becomes r * exp(z - sums.largest) for the
// softmax, and r * f'(z) otherwise: the gradient, but for a factor.
template <bool Linearized>
void add_scores(float* scores, const float* inverse_probs, int count, bool keep, RowSums& sums) {
  Lanes peaks = sums.largest;
  for_vectors(count, [&](auto at) { peaks = max_of(peaks, at.load(scores, -FLT_MAX)); });
  const float largest = largest_of(peaks);
  sums.exponentials *= std::exp(double{sums.largest} - largest);
  sums.largest = largest;
  constexpr int kRun = 512;  // summed in single precision
  for (int start = 0; start < count; start += kRun) {
    float* run = scores + start;
    Lanes exponentials, linearized;
    for_vectors(std::min(kRun, count - start), [&](auto at) {
      const Lanes z = at.load(run);
      const Lanes r = inverse_probs ? at.load(inverse_probs + start) : at.only_present(1.F);
      Lanes term = r * exp_of(z - largest);
      exponentials = exponentials + term;
      if (Linearized) {
        const Lanes slope = linearized_slope(z);
        linearized = mul_add(r, linearized_exp(z, slope), linearized);
        term = r * slope;
      }
      if (keep) at.store(term, run);
    });
    sums.exponentials += total_of(exponentials);
    sums.linearized += total_of(linearized);
  }
}

class OutputComputation {
 public:
  OutputComputation(Context& context, const OutputLayer& op)
      : context_(context),
        op_(op),
        positions_(op.outputs.rows / op.groups),
        candidates_(op.words.rows / op.groups),
        training_(!op.output_gradient.empty()),
        row_sums_(context.general.get<RowSums>(op.outputs.rows)) {
    std::fill_n(row_sums_, op.outputs.rows, RowSums());
  }

  void run() {
    // A gradient needs whole rows of scores. With fewer rows than this the products would be bound
    // by reading the words; and this many take no more room than the words do.
    const int64_t least_rows = training_ ? std::min(op_.outputs.cols, 128) : 1024;
    const int64_t most_rows = std::max(least_rows, op_.block_scores / candidates_);
    const auto rows = static_cast<int>(divide_up(positions_, divide_up(positions_, most_rows)));
    const auto cols = static_cast<int>(
        training_ ? candidates_ : std::clamp<int64_t>(op_.block_scores / 4 / rows, 1, candidates_));
    for (int group = 0; group < op_.groups; ++group) {
      for (int row = 0; row < positions_; row += rows) {
        for (int col = 0; col < candidates_; col += cols) {
          run_block(group * positions_ + row, std::min(rows, positions_ - row),
                    group * candidates_ + col, std::min(cols, candidates_ - col), row == 0);
        }
      }
    }
    finish();
  }

 private:
  // Scores a block, and makes the gradients of the sum over words.
  void run_block(int position, int rows, int word, int cols, bool first_of_group) {
    const ConstView outputs = op_.outputs.row_range(position, rows);
    const ConstView words = op_.words.row_range(word, cols);
    const View scores = context_.block.matrix(rows, cols);
    const float* inverse_probs = op_.inverse_probs ? op_.inverse_probs + word : nullptr;
    const bool linearized = op_.objective == Objective::kLinearized;
    cpu::run(context_, Gemm{outputs, false, words, true, scores});
    context_.for_rows(rows, cols, [&](int r) {
      RowSums& sums = row_sums_[position + r];
      (linearized ? add_scores<true> : add_scores<false>)(scores.row(r), inverse_probs, cols,
                                                          training_, sums);
      if (!training_) return;
      const double factor =
          linearized ? 1 : (1 + 2 * op_.log_z_penalty * sums.log_normalizer()) / sums.exponentials;
      combine_row(scores.row(r), static_cast<float>(-op_.weights[position + r] * factor), 0,
                  scores.row(r), cols);
    });
    if (!training_) return;
    cpu::run(context_,
             Gemm{scores, false, words, false, op_.output_gradient.row_range(position, rows)});
    if (op_.word_gradient.empty()) return;
    cpu::run(context_, Gemm{scores, true, outputs, false, op_.word_gradient.row_range(word, cols),
                            1, first_of_group ? 0.F : 1.F});
  }

  // The damping depends on every block, so the targets' share of the gradients is added last.
  void finish() {
    const int positions = op_.outputs.rows;
    if (op_.log_normalizers) {
      for (int p = 0; p < positions; ++p) {
        op_.log_normalizers[p] = static_cast<float>(row_sums_[p].log_normalizer());
      }
    }
    if (!op_.sums && !training_) return;
    float* scores = context_.block.get(positions);
    cpu::run(context_, TargetScores{op_.outputs, op_.words, op_.targets, scores});
    ObjectiveSums sums;
    for (int p = 0; p < positions; ++p) {
      const double weight = op_.weights[p];
      const double log_z = row_sums_[p].log_normalizer();
      sums.weight += weight;
      sums.target_score += weight * scores[p];
      sums.log_normalizer += weight * log_z;
      sums.squared_log_normalizer += weight * log_z * log_z;
      if (op_.objective == Objective::kLinearized) {
        sums.linearized += weight * (1 - row_sums_[p].linearized);
      }
    }
    if (op_.sums) *op_.sums += sums;
    if (!training_) return;
    const float damping = den_term_factor(sums, op_.den_term_limit);
    context_.for_rows(positions, op_.outputs.cols, [&](int p) {
      combine_row(op_.words.row(op_.targets[p]), op_.weights[p], damping,
                  op_.output_gradient.row(p), op_.outputs.cols);
    });
    if (op_.word_gradient.empty()) return;
    cpu::run(context_,
             SparseProduct{op_.positions_of_targets, op_.outputs, op_.word_gradient, damping});
  }

  Context& context_;
  const OutputLayer& op_;
  int positions_, candidates_;  // of one group
  bool training_;
  RowSums* row_sums_;
};

}  // namespace

void output_layer_impl(Context& context, const OutputLayer& op) {
  if (op.outputs.empty()) return run(context, Fill{op.word_gradient, 0});
  OutputComputation(context, op).run();
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

BUNA_DISPATCH(OutputLayer, output_layer_impl)

}  // namespace buna::cpu
#endif
