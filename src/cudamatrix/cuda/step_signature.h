#pragma once

#include <string>
#include <type_traits>

#include "matrix/learner_operations.h"
#include "matrix/operations.h"

namespace buna::gpu {

// The bytes of some operations' arguments, without the padding between their fields.
class StepSignature {
 public:
  const std::string& bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }

  template <typename... Values>
  void add_all(const Values&... values) {
    (add(values), ...);
  }

 private:
  template <typename T, typename = std::enable_if_t<std::is_scalar_v<T>>>
  void add(T value) {
    bytes_.append(reinterpret_cast<const char*>(&value),
                  sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  }

// The binding does not compile unless it lists every field.
#define BUNA_FIELDS(Type, ...)       \
  void add(const Type& all) {        \
    const auto& [__VA_ARGS__] = all; \
    add_all(__VA_ARGS__);            \
  }

  BUNA_FIELDS(View, data, rows, cols, stride)
  BUNA_FIELDS(ConstView, data, rows, cols, stride)
  BUNA_FIELDS(SparseView, offsets, columns, values, rows)
  BUNA_FIELDS(Gemm, a, transpose_a, b, transpose_b, c, alpha, beta, precise, count)
  BUNA_FIELDS(ColumnSums, summand, a, sums, b, alpha, row_scales)
  BUNA_FIELDS(SparseProduct, sparse, dense, out, beta, selected)
  BUNA_FIELDS(Activation, nonlinearity, target_rms, values, row_scales, gradient, repair)
  BUNA_FIELDS(SelfRepair, slope_sums, count, terms, units, scale, lower, upper, extra, step, seed)
  BUNA_FIELDS(Dropout, in, out, sequences, mask, proportion, inverted, step, seed, first, others)
  BUNA_FIELDS(Truncation, scale, clipping, zeroing, zeroing_interval, recurrence_interval)
  BUNA_FIELDS(Lstm, steps, sequences, delay, joint, cell_truncation, recurrent_truncation, weights,
              peepholes, projection, gates, cells, outputs, hidden, output_gradient, repair)
  BUNA_FIELDS(OutputLayer, objective, outputs, words, groups, targets, weights, inverse_probs,
              limit, penalty, block_scores, sums, log_normalizers, output_gradient, word_gradient,
              positions_of_targets)
  BUNA_FIELDS(FisherEstimate, basis, shrunk_basis, spectrum, alpha)
  BUNA_FIELDS(NaturalGradientScale, estimate, squared_norm, squared_projections, factor)
  BUNA_FIELDS(NaturalGradientUpdate, estimate, product, squared_norm, rows, eta, background)
  BUNA_FIELDS(LearnerStep, rule, scalars, gradient, change, rows, values, first, second, third,
              multipliers, mask, times, count, gradient_scale, mean_multiplier, l2, decay, trial,
              without_rate, before_step)
  BUNA_FIELDS(MaxChange, groups, squared_norms, limits, global_limit, scale, limit_scale, factors,
              counts)
#undef BUNA_FIELDS

  std::string bytes_;
};

}  // namespace buna::gpu
