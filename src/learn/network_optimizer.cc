#include "learn/network_optimizer.h"

namespace buna {
namespace {

std::vector<float> limits_of(const Parameters& parameters, bool used) {
  std::vector<float> limits;
  for (const ParameterGroup& group : parameters.groups()) {
    limits.push_back(used ? group.settings->max_change : 0);
  }
  limits.push_back(0);
  return limits;
}

}  // namespace

NetworkOptimizer::NetworkOptimizer(Device& device, const Parameters& parameters,
                                   const NetworkOptimizerOptions& options)
    : device_(device),
      parameters_(parameters),
      options_(options),
      orthogonalizer_(device),
      clipper_(device, limits_of(parameters, false), options.max_gradient_norm),
      limiter_(device, limits_of(parameters, options.component_max_change), options.max_change),
      inputs_(parameters.groups().size()),
      changes_(parameters.groups().size()) {
  if (options.natural_gradient) natural_gradient_.emplace(device, parameters.groups());
  for (const ParameterGroup& group : parameters.groups()) {
    LearnerOptions learner = options.learner;
    learner.rate = learner.rate == 0 ? group.settings->learning_rate
                                     : learner.rate * group.settings->learning_rate_factor;
    learners_.emplace_back(device, learner, group.values.rows, group.values.cols, group.input_dims,
                           &orthogonalizer_);
  }
  for (const SlopeStatistics& statistics : parameters.statistics()) {
    pending_statistics_.emplace_back(device, 1, statistics.totals.cols);
  }
}

GradientObserver* NetworkOptimizer::begin_pass(Stitch stitch) {
  if (!natural_gradient_) return nullptr;
  natural_gradient_->set_frozen(stitch == Stitch::kBack);
  natural_gradient_->start_updates();
  return &*natural_gradient_;
}

void NetworkOptimizer::update(const StepState* step, int sequences, Stitch stitch) {
  const std::vector<ParameterGroup>& groups = parameters_.groups();
  const int count = static_cast<int>(groups.size());
  const StitchScales scales = stitch_scales(stitch, options_.backstitch_scale);

  const float* gradient_scale = nullptr;
  if (options_.max_gradient_norm > 0) {
    for (int g = 0; g < count; ++g) clipper_.measure(g, groups[g].gradient);
    clipper_.find_factors();
    gradient_scale = clipper_.factor(count);
  }
  for (int g = 0; g < count; ++g) {
    const float l2 = 2 * options_.l2_factor * sequences * groups[g].settings->l2_regularize;
    const float decay = scales.decay * (options_.weight_decay + l2);
    inputs_[g] = {groups[g].gradient, groups[g].values, step, decay, gradient_scale};
    learners_[g].find_directions(inputs_[g]);
  }
  orthogonalizer_.finish();
  for (int g = 0; g < count; ++g) {
    changes_[g] = learners_[g].propose(inputs_[g]);
    limiter_.measure(g, changes_[g]);
  }
  // SGD's buffer is a sum, so this keeps the step size the same at any momentum.
  const float gain = options_.learner.kind == LearnerKind::kSgd ? 1 - options_.learner.momentum : 1;
  limiter_.find_factors(gain * scales.change, scales.limit);
  for (int g = 0; g < count; ++g) {
    device_.apply_change(changes_[g], limiter_.factor(g), nullptr, groups[g].values);
  }
  update_statistics();
}

// As in Kaldi, the statistics travel with the change: through momentum, then max-change.
void NetworkOptimizer::update_statistics() {
  const int global = static_cast<int>(parameters_.groups().size());
  auto pending = pending_statistics_.begin();
  for (const SlopeStatistics& statistics : parameters_.statistics()) {
    const View change = pending++->view();
    const int group = statistics.group == SlopeStatistics::kNoGroup ? global : statistics.group;
    device_.combine(statistics.latest, nullptr, 1, options_.learner.momentum, change);
    device_.apply_change(change, limiter_.factor(group), nullptr, statistics.totals);
  }
}

ChangeLimiter::Counts NetworkOptimizer::counts() const {
  ChangeLimiter::Counts counts = limiter_.counts();
  counts.group.pop_back();
  counts.not_finite += clipper_.counts().not_finite;
  return counts;
}

std::vector<View> NetworkOptimizer::state() const {
  std::vector<View> state;
  for (const ParameterGroup& group : parameters_.groups()) state.push_back(group.values);
  for (const Learner& learner : learners_) {
    for (const View& moments : learner.state()) state.push_back(moments);
  }
  for (const SlopeStatistics& statistics : parameters_.statistics()) {
    state.push_back(statistics.totals);
  }
  for (const DeviceMatrix& pending : pending_statistics_) state.push_back(pending.view());
  return state;
}

}  // namespace buna
