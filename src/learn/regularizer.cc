#include "learn/regularizer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace buna {

void mask_gradient(Device& device, LearnerStep op) {
  if (op.mask.empty()) return;
  op.rule = LearnerRule::kMask;
  op.change = op.gradient;
  device.run(op);
}

Regularizer::Regularizer(Device& device, const LearnerOptions& options,
                         const TrainedParameter& parameter, View multipliers)
    : device_(device),
      values_(parameter.values),
      multipliers_(options.proximal ? multipliers : View()),
      fixed_columns_(parameter.fixed_columns),
      interval_(options.regularize_interval),
      shrinks_(options.l1 > 0 || (options.proximal && options.l2 > 0)),
      noisy_(options.noise.largest() > 0),
      mask_(device),
      times_(device) {
  if (shrinks_ && (parameter.row_sparse || interval_ > 1)) times_.resize(1, values_.rows);
  if (options.prune == 0) return;
  const int cols = values_.cols - fixed_columns_;
  const Matrix values = download(device, values_.col_range(fixed_columns_, cols));
  const View mask = mask_.resize(values_.rows, values_.cols);
  device.fill(mask, 1);
  device.upload(mask.col_range(fixed_columns_, cols),
                pruning_mask(values.view(), options.prune).view());
  device.run(Multiply{values_, mask, 1, values_});
}

LearnerStep Regularizer::on_rows(LearnerRule rule, const LearnerStep& shared) const {
  const auto trained = [this](View view) {
    return view.empty() ? view : view.col_range(fixed_columns_, view.cols - fixed_columns_);
  };
  LearnerStep op;
  op.rule = rule;
  op.scalars = shared.scalars;
  op.gradient = trained(shared.gradient);
  op.rows = shared.rows;
  op.values = trained(values_);
  op.multipliers = trained(multipliers_);
  op.mask = trained(mask_.view());
  if (rule == LearnerRule::kShrink) op.times = times_.view();
  return op;
}

void Regularizer::before_step(const LearnerStep& shared) {
  if (!defers() || interval_ > 1) return;
  LearnerStep op = on_rows(LearnerRule::kShrink, shared);
  op.before_step = true;
  device_.run(op);
}

void Regularizer::after_step(const LearnerStep& shared, int64_t number) {
  if (noisy_) device_.run(on_rows(LearnerRule::kNoise, shared));
  if (shrinks_ && interval_ == 1) {
    device_.run(on_rows(LearnerRule::kShrink, shared));
  } else if (number % interval_ == 0) {
    catch_up(shared.scalars);
  }
}

void Regularizer::catch_up(const LearnerScalars* scalars) {
  if (!defers()) return;
  LearnerStep all;
  all.scalars = scalars;
  all.gradient = values_;
  device_.run(on_rows(LearnerRule::kShrink, all));
}

TrainingState Regularizer::state() const {
  TrainingState state;
  state.add_if_any("mask", mask_.view());
  if (defers()) state.add("penalty_times", times_.view());
  return state;
}

Matrix pruning_mask(ConstView values, double sparsity) {
  // 10 * (1 - 0.8) is a little below 2.
  const auto kept = static_cast<int64_t>(values.size() * (1 - sparsity) + 1e-6);
  if (kept == 0) return {values.rows, values.cols};
  Matrix mask(values);
  for (float& value : mask.values()) value = std::abs(value);
  std::vector<float> sizes = mask.values();
  const auto last = sizes.begin() + (kept - 1);
  std::nth_element(sizes.begin(), last, sizes.end(), std::greater<>());
  int64_t ties = std::count(sizes.begin(), last + 1, *last);
  for (float& value : mask.values()) value = value > *last || (value == *last && ties-- > 0);
  return mask;
}

}  // namespace buna
