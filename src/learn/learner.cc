#include "learn/learner.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "learn/regularizer.h"

namespace buna {
namespace {

// The typical size of an element of Adam's step, which lets Muon share Adam's rate.
constexpr float kAdamStepSize = 0.2F;

// Momentum of 0 needs no moment.
LearnerRule rule_of(const LearnerOptions& options) {
  const LearnerRule rule = traits_of(options.kind).rule;
  return rule == LearnerRule::kMomentum && options.momentum.largest() == 0 ? LearnerRule::kSgd
                                                                           : rule;
}

// Of an element whose gradient has always been 0.
float first_multiplier(const LearnerOptions& options) {
  if (options.kind == LearnerKind::kAdaDelta) return 1;
  const LearnerScalars s = options.scalars({});
  const float size = options.kind == LearnerKind::kRmsProp ? kFirstRmsPropStep : 1;
  return size / (std::sqrt(s.root_epsilon) + s.epsilon);
}

template <typename T>
BasicView<T> columns_if_any(BasicView<T> view, int col, int cols) {
  return view.empty() ? view : view.col_range(col, cols);
}

}  // namespace

Learner::Learner(Device& device, const LearnerOptions& options, const TrainedParameter& parameter)
    : device_(device),
      rule_(rule_of(options)),
      averaged_(options.average_multiplier &&
                traits_of(options.kind).has(LearnerTraits::kAverageMultiplier)),
      blocks_(options.kind == LearnerKind::kMuon && !parameter.row_sparse ? parameter.blocks
                                                                          : std::vector<int>()),
      muon_cols_(std::accumulate(blocks_.begin(), blocks_.end(), 0)),
      first_(device),
      second_(device),
      third_(device),
      multipliers_(device),
      column_means_(device),
      mean_(device),
      times_(device),
      count_(device) {
  const int rows = parameter.values.rows, cols = parameter.values.cols;
  const LearnerTraits& traits = traits_of(options.kind);
  const bool multiplies = traits.has(LearnerTraits::kMultipliers);
  // RMSProp keeps the last signs there, and AdaDelta the squares of its steps.
  const bool borrows_first = rule_ == LearnerRule::kRmsProp || rule_ == LearnerRule::kAdaDelta;
  const bool has_momentum = !multiplies && (options.momentum.largest() > 0 || muon_cols_ > 0);
  if (has_momentum || borrows_first) first_.resize(rows, cols);
  if (!traits.has(LearnerTraits::kPlain)) second_.resize(rows, cols - muon_cols_);
  if (rule_ == LearnerRule::kRmsProp) third_.resize(rows, cols);
  if (rule_ == LearnerRule::kAdaDelta && parameter.row_sparse) times_.resize(1, rows);
  if (rule_ == LearnerRule::kFsAdaGrad) count_.resize(1, 1);
  if (averaged_ || (multiplies && options.proximal)) {
    device.fill(multipliers_.resize(rows, cols), first_multiplier(options));
  }
  if (averaged_) {
    column_means_.resize(1, cols);
    mean_.resize(1, 1);
  }
}

LearnerStep Learner::on_columns(const LearnerStep& shared, LearnerRule rule, int col,
                                int cols) const {
  LearnerStep op = shared;
  op.rule = rule;
  op.gradient = shared.gradient.col_range(col, cols);
  op.values = shared.values.col_range(col, cols);
  op.change = columns_if_any(shared.change, col, cols);
  op.mask = columns_if_any(shared.mask, col, cols);
  op.first = columns_if_any(first_.view(), col, cols);
  return op;
}

void Learner::find_directions(const LearnerStep& shared, Orthogonalizer& orthogonalizer) {
  int col = 0;
  for (const int width : blocks_) {
    LearnerStep op = on_columns(shared, LearnerRule::kMuon, col, width);
    op.change = op.gradient;
    device_.run(op);
    // An orthogonal matrix's elements have a mean square of one over its longer side.
    const auto longer_side = static_cast<float>(std::max(op.change.rows, width));
    orthogonalizer.add(op.change, kAdamStepSize * std::sqrt(longer_side));
    col += width;
  }
}

View Learner::step(const LearnerStep& shared) {
  if (muon_cols_ > 0) {
    const LearnerStep op = on_columns(shared, LearnerRule::kDescend, 0, muon_cols_);
    mask_gradient(device_, op);
    descend(op);
  }
  LearnerStep op = on_columns(shared, rule_, muon_cols_, shared.gradient.cols - muon_cols_);
  op.second = second_.view();
  op.third = third_.view();
  op.multipliers = multipliers_.view();
  op.times = times_.view();
  op.count = count_.view().data;
  // A change that is not finite is zeroed, and this way the momentum recovers with it.
  const bool is_moment =
      rule_ == LearnerRule::kMomentum && !op.change.empty() && !op.rows && !op.trial;
  if (is_moment) op.change = op.first;
  averaged_ ? step_by_mean_multiplier(op) : device_.run(op);
  return is_moment ? op.first : shared.change;
}

// From a direction in the gradient's place.
void Learner::descend(LearnerStep op) {
  op.rule = LearnerRule::kDescend;
  op.mean_multiplier = mean_.view().data;
  device_.run(op);
}

void Learner::step_by_mean_multiplier(LearnerStep op) {
  const View change = std::exchange(op.change, op.gradient);
  op.without_rate = true;
  device_.run(op);

  const View means = column_means_.view();
  device_.run(ColumnSums{Summand::kValue, op.multipliers, means, {}, 1.F / op.multipliers.rows});
  device_.run(ColumnSums{
      Summand::kValue, {means.data, means.cols, 1, 1}, mean_.view(), {}, 1.F / means.cols});
  op.change = change;
  op.without_rate = false;
  descend(op);
}

TrainingState Learner::state() const {
  TrainingState state{{"first_moment", "second_moment"}, {first_.view(), second_.view()}};
  state.add_if_any("third_moment", third_.view());
  state.add_if_any("multipliers", multipliers_.view());
  state.add_if_any("row_times", times_.view());
  state.add_if_any("count", count_.view());
  return state;
}

}  // namespace buna
