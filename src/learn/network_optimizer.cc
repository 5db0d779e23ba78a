#include "learn/network_optimizer.h"

#include <fmt/core.h>

namespace buna {
namespace {

Optimizer make_optimizer(Device& device, const Parameters& parameters,
                         NetworkOptimizerOptions options) {
  const bool own_rates = options.learner.rate.largest() == 0;
  if (own_rates) options.learner.rate = 1;
  options.guard |= !parameters.slopes().empty();  // which need the factors
  std::vector<TrainedParameter> trained;
  for (const ParameterGroup& group : parameters.groups()) {
    const Tensor& settings = *group.settings;
    TrainedParameter& parameter =
        trained.emplace_back(TrainedParameter{settings.name, group.values, group.gradient});
    parameter.blocks = group.input_dims;
    parameter.rate_factor = own_rates ? settings.learning_rate : settings.learning_rate_factor;
    parameter.max_change = options.component_max_change ? settings.max_change : 0;
    parameter.l2 = 2 * options.l2_factor * settings.l2_regularize;
  }
  return {device, trained, options};
}

}  // namespace

NetworkOptimizer::NetworkOptimizer(Device& device, const Parameters& parameters,
                                   const NetworkOptimizerOptions& options)
    : device_(device),
      parameters_(parameters),
      statistics_momentum_(static_cast<float>(options.learner.momentum.at({}))),
      optimizer_(make_optimizer(device, parameters, options)) {
  if (options.natural_gradient)
    natural_gradient_ = std::make_unique<NaturalGradient>(device, parameters.groups());
  for (const SlopeStatistics& statistics : parameters.slopes()) {
    pending_statistics_.emplace_back(device, 1, statistics.totals.cols);
  }
}

GradientObserver* NetworkOptimizer::begin_pass(Stitch stitch) {
  if (!natural_gradient_) return nullptr;
  natural_gradient_->set_frozen(stitch == Stitch::kBack);
  natural_gradient_->start_updates();
  return natural_gradient_.get();
}

void NetworkOptimizer::update(int sequences, Stitch stitch) {
  optimizer_.update(stitch, static_cast<float>(sequences));
  update_statistics();
}

// As in Kaldi, the statistics travel with the change: through momentum, then max-change.
void NetworkOptimizer::update_statistics() {
  const int global = static_cast<int>(parameters_.groups().size());
  const std::vector<SlopeStatistics>& slopes = parameters_.slopes();
  for (size_t i = 0; i < slopes.size(); ++i) {
    device_.combine(slopes[i].latest, nullptr, 1 - statistics_momentum_, statistics_momentum_,
                    pending_statistics_[i].view());
  }
  for (size_t i = 0; i < slopes.size(); ++i) {
    const int group = slopes[i].group == SlopeStatistics::kNoGroup ? global : slopes[i].group;
    device_.run(ApplyChange{pending_statistics_[i].view(), optimizer_.change_factor(group), nullptr,
                            slopes[i].totals});
  }
}

TrainingState NetworkOptimizer::state() const {
  TrainingState state;
  for (const ParameterGroup& group : parameters_.groups()) {
    state.add("network/" + group.settings->name, group.values);
  }
  for (const ParameterGroup& measured : parameters_.statistics()) {
    state.add("network/" + measured.settings->name, measured.values);
  }
  state.add("learner/network/", optimizer_.state());
  for (size_t i = 0; i < pending_statistics_.size(); ++i) {
    state.add(fmt::format("self_repair/{}/totals", i), parameters_.slopes()[i].totals);
    state.add(fmt::format("self_repair/{}/pending", i), pending_statistics_[i].view());
  }
  if (natural_gradient_) state.add("natural_gradient/network/", natural_gradient_->state());
  return state;
}

}  // namespace buna
