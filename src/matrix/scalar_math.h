// The formulas of the operations in operations.h that take one element, one row or one small array
// at a time. Both back ends call these, so the CPU's tests cover the GPU's arithmetic.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "base/host_device.h"
#include "base/random.h"
#include "matrix/learner_operations.h"

namespace buna {

// False for NaN too.
BUNA_HOST_DEVICE inline bool is_finite(double x) { return fabs(x) <= DBL_MAX; }

BUNA_HOST_DEVICE inline float renorm_scale(float squared_norm, int dim, float target_rms) {
  return 1 / sqrtf(fmaxf(squared_norm / (dim * target_rms * target_rms), 0x1p-66F));
}

// Positive for a unit whose mean slope is too low, negative for one whose slope is too high.
BUNA_HOST_DEVICE inline float self_repair_term(const SelfRepair& op, int unit) {
  const float count = *op.count + op.extra_count;
  if (count <= 0) return 0;
  const float scale = op.step ? 2 * op.scale * (mix(op.step->seed, op.seed) & 1) : op.scale;
  const float slope = op.slope_sums[unit] / count;
  return slope <= op.lower ? scale : slope > op.upper ? -scale : 0;
}

// What the elements of one row of a dropout mask share.
struct DropoutRow {
  uint32_t key;
  uint32_t column_step;
  uint32_t threshold;  // 24-bit draws below it are dropped
  float kept;
};

BUNA_HOST_DEVICE inline DropoutRow dropout_row(const Dropout& op, int row) {
  const float proportion = op.proportion * op.step->dropout_scale;
  const int step = op.mask == DropoutMask::kPerSequence ? 0 : row / op.sequences;
  const int line =
      step * (op.sequences + op.other_sequences) + op.first_sequence + row % op.sequences;
  return {static_cast<uint32_t>(mix(mix(op.step->seed, op.seed), line)),
          op.mask == DropoutMask::kPerFrame ? 0U : 0x9e3779b9U,
          static_cast<uint32_t>(proportion * 0x1p24F),
          op.inverted && proportion < 1 ? 1 / (1 - proportion) : 1};
}

// Uses only 32-bit multiplication, which vector units have.
BUNA_HOST_DEVICE inline float dropout_factor(const DropoutRow& row, int column) {
  uint32_t x = row.key + row.column_step * column;
  x = (x ^ (x >> 16)) * 0x85ebca6bU;
  x = (x ^ (x >> 13)) * 0xc2b2ae35U;
  return (x >> 8) < row.threshold ? 0 : row.kept;
}

BUNA_HOST_DEVICE inline int floor_divide(int a, int b) { return a / b - (a % b < 0 ? 1 : 0); }

// What a truncation multiplies the derivative of its output by, in row (step, sequence). The
// zeroing boundaries are staggered by sequence, so that no step is always one.
BUNA_HOST_DEVICE inline float truncation_factor(const Truncation& rule, float squared_norm,
                                                int step, int sequence) {
  const float norm = fabsf(rule.scale) * sqrtf(squared_norm);
  const int phase = step - sequence;
  if (rule.zeroing_threshold > 0 && norm > rule.zeroing_threshold &&
      floor_divide(phase, rule.zeroing_interval) !=
          floor_divide(phase - rule.recurrence_interval, rule.zeroing_interval)) {
    return 0;
  }
  const bool clipped = rule.clipping_threshold > 0 && norm > rule.clipping_threshold;
  return clipped ? rule.scale * rule.clipping_threshold / norm : rule.scale;
}

// Damps the gradient while the model's scores sum to far more than one.
BUNA_HOST_DEVICE inline float den_term_factor(const ObjectiveSums& sums, float limit) {
  const bool exceeded = limit < 0 && sums.linearized < limit * sums.weight;
  return exceeded ? static_cast<float>(limit * sums.weight / sums.linearized) : 1;
}

// rho, smoothed with the mean eigenvalue.
BUNA_HOST_DEVICE inline double natural_gradient_damping(const FisherEstimate& estimate) {
  const int rank = estimate.basis.rows;
  double sum = 0;
  for (int i = 0; i < rank; ++i) sum += estimate.spectrum[i];
  return estimate.spectrum[rank] * (1 + estimate.alpha) +
         estimate.alpha * sum / estimate.basis.cols;
}

// The share of its component along a basis row that preconditioning takes from X.
BUNA_HOST_DEVICE inline double natural_gradient_shrinkage(double eigenvalue, double damping) {
  return eigenvalue / (eigenvalue + damping);
}

// The basis is orthonormal, so the preconditioned norm follows from the projections, and the
// preconditioned X need never be formed.
BUNA_HOST_DEVICE inline float natural_gradient_factor(const NaturalGradientScale& op) {
  const double damping = natural_gradient_damping(op.estimate);
  double outside = *op.squared_norm;
  double inside = 0;
  for (int i = 0; i < op.estimate.basis.rows; ++i) {
    const double kept = 1 - natural_gradient_shrinkage(op.estimate.spectrum[i], damping);
    outside -= op.squared_projections[i];
    inside += kept * kept * op.squared_projections[i];
  }
  const double total = inside + fmax(outside, 0.0);
  return total > 0 ? static_cast<float>(sqrt(*op.squared_norm / total)) : 1;
}

// Floors c, the descending eigenvalues of Y Y', and sets the new spectrum from it. Returns whether
// the new basis must be orthonormalized.
BUNA_HOST_DEVICE inline bool update_fisher_spectrum(const NaturalGradientUpdate& op, double* c) {
  const int rank = op.estimate.basis.rows;
  const int dim = op.estimate.basis.cols;
  double* spectrum = op.estimate.spectrum;
  const double least_root = spectrum[rank] * (1 - op.eta);
  double old_trace = dim * spectrum[rank];
  double root_sum = 0;
  bool floored = false;
  for (int i = 0; i < rank; ++i) {
    floored = floored || c[i] < least_root * least_root;
    c[i] = fmax(c[i], least_root * least_root);
    old_trace += spectrum[i];
    root_sum += sqrt(c[i]);
  }
  const double trace = *op.squared_norm * op.eta / op.rows + (1 - op.eta) * old_trace;
  const double rho = (trace - root_sum) / (dim - rank);
  const double least = fmax(1e-10, 5e-4 * sqrt(c[0]));
  for (int i = 0; i < rank; ++i) spectrum[i] = fmax(sqrt(c[i]) - rho, least);
  spectrum[rank] = fmax(rho, least);
  return floored || c[0] > 1e6 * c[rank - 1];
}

BUNA_HOST_DEVICE inline void max_change_factors(const MaxChange& op) {
  const double scale = fabsf(op.scale);
  double squared_total = 0;
  for (int g = 0; g < op.groups; ++g) {
    const double norm = scale * sqrt(op.squared_norms[g]);
    const double limit = op.limits ? op.limits[g] * op.limit_scale : 0;
    const bool met = limit > 0 && norm > limit;
    const double factor = met ? limit / norm : 1;
    op.factors[g] = static_cast<float>(factor);
    squared_total += factor * factor * norm * norm;
    if (met && op.counts) ++op.counts[g];
  }
  const double total = sqrt(squared_total);
  const double limit = op.global_limit * op.limit_scale;
  const bool finite = is_finite(total);
  const bool met = finite && limit > 0 && total > limit;
  const double factor = op.scale * (met ? limit / total : 1);
  for (int g = 0; g < op.groups; ++g) {
    op.factors[g] = finite ? static_cast<float>(op.factors[g] * factor) : 0;
  }
  if (met && op.counts) ++op.counts[op.groups];
  if (!finite && op.counts) ++op.counts[op.groups + 1];
}

}  // namespace buna
