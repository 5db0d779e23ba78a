#include "learn/optimizer.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/random.h"

namespace buna {

bool matches_pattern(std::string_view pattern, const std::string& name) {
  return fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0;
}

const LearnerOptions& OptimizerOptions::learner_for(const std::string& name) const {
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    if (matches_pattern(group->pattern, name)) return group->learner;
  }
  return learner;
}

void OptimizerOptions::check_groups(const std::vector<std::string>& names) const {
  for (const Group& group : groups) {
    const auto matched = [&](const std::string& name) {
      return matches_pattern(group.pattern, name);
    };
    if (std::any_of(names.begin(), names.end(), matched)) continue;
    fail("--groups: '{}' matches no parameter; there are {}", group.pattern,
         fmt::join(names, ", "));
  }
}

Optimizer::Optimizer(Device& device, const std::vector<TrainedParameter>& parameters,
                     const OptimizerOptions& options)
    : device_(device),
      options_(options),
      slots_(make_slots(device, parameters, options)),
      clipper_(device, limits(&LearnerSettings::clip_norm), options.max_gradient_norm),
      limiter_(device, limits(&LearnerSettings::max_change), options.max_change),
      clips_(options.max_gradient_norm > 0),
      limits_(options.max_change > 0 || options.backstitch_scale > 0 || options.guard),
      orthogonalizer_(device),
      scalars_(slots_.size()),
      device_scalars_(device, slots_.size()) {
  const auto has_decay = [](const Slot& slot) { return has_weight_decay(slot.options.kind); };
  if (options.weight_decay > 0 && std::none_of(slots_.begin(), slots_.end(), has_decay)) {
    fail("weight decay is for adamw and muon; the other learners have --l2");
  }
  for (size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    if (!slot.training) continue;
    slot.step.scalars = device_scalars_.data() + i;
    slot.step.gradient = slot.parameter.gradient;
    slot.step.values = slot.parameter.values;
    slot.step.mask = slot.training->regularizer.mask();
    // Decay would move the fixed columns, so their change must be made apart, and cleared.
    const bool decays = options.weight_decay > 0 || slot.options.l2 > 0 || slot.parameter.l2 > 0;
    clips_ |= slot.options.clip_norm > 0;
    limits_ |= slot.options.max_change > 0 || (slot.parameter.fixed_columns > 0 && decays);
  }
}

std::vector<Optimizer::Slot> Optimizer::make_slots(Device& device,
                                                   const std::vector<TrainedParameter>& parameters,
                                                   const OptimizerOptions& options) {
  std::vector<Slot> slots;
  slots.reserve(parameters.size());
  for (const TrainedParameter& parameter : parameters) {
    Slot& slot = slots.emplace_back(Slot{parameter, options.learner_for(parameter.name), {}});
    slot.options.rate_factor *= parameter.rate_factor;
    if (slot.options.max_change == 0) slot.options.max_change = parameter.max_change;
    if (slot.options.rate_factor != 0) slot.training.emplace(device, slot.options, parameter);
  }
  return slots;
}

std::vector<float> Optimizer::limits(float LearnerSettings::*limit) const {
  std::vector<float> limits(slots_.size() + 1);
  for (size_t i = 0; i < slots_.size(); ++i) limits[i] = slots_[i].options.*limit;
  return limits;
}

// Calls visit(index, slot, training).
template <typename Visit>
void Optimizer::for_active(const Visit& visit) {
  for (size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    if (slot.active && slot.training) visit(static_cast<int>(i), slot, *slot.training);
  }
}

void Optimizer::find_factors(ChangeLimiter& limiter, float scale, float limit_scale) {
  if (peers_.sum_norms) peers_.sum_norms(limiter.squared_norms());
  limiter.find_factors(scale, limit_scale);
}

bool Optimizer::begin_update(const UpdateTime& time) {
  time_ = time;
  bool any = false;
  for (size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    const bool active = slot.training && slot.options.rate.at(time) > 0;
    if (slot.active && !active) {
      clipper_.measure(static_cast<int>(i), {});
      limiter_.measure(static_cast<int>(i), {});
    }
    slot.active = active;
    if (!active) continue;
    time_.seed = mix(time.seed, i);
    scalars_[i] = slot.options.scalars(time_);
    any = true;
  }
  device_scalars_.upload(scalars_);
  return any;
}

void Optimizer::set_gradient(int parameter, View gradient, const int32_t* rows) {
  Slot& slot = slots_[parameter];
  BUNA_ASSERT(rows ? slot.parameter.row_sparse
                   : gradient.rows == 0 || gradient.rows == slot.parameter.values.rows);
  slot.step.gradient = gradient;
  slot.step.rows = rows;
}

void Optimizer::update(Stitch stitch, float l2_scale) {
  const StitchScales scales = stitch_scales(stitch, options_.backstitch_scale);
  if (scales.change == 0) return;

  for_active([&](int i, Slot& slot, Training& training) {
    LearnerStep& step = slot.step;
    const double l2 = slot.options.proximal ? 0 : slot.options.l2;
    step.l2 =
        scales.decay * (l2 * slot.options.gradient_samples(time_) + slot.parameter.l2 * l2_scale);
    step.decay = has_weight_decay(slot.options.kind) ? scales.decay * options_.weight_decay : 0;
    step.change = limits_ ? step.gradient : View();
    step.trial = stitch == Stitch::kBack;
    step.gradient_scale = nullptr;
    if (const int fixed = slot.parameter.fixed_columns) {
      device_.fill(step.gradient.col_range(0, fixed), 0);
    }
    mask_gradient(device_, step);
    training.regularizer.before_step(step);
    if (!clips_) return;
    clipper_.measure(i, step.gradient);
    step.gradient_scale = clipper_.factor(i);
  });
  if (clips_) find_factors(clipper_, 1, static_cast<float>(time_.samples));

  for_active([&](int, Slot& slot, Training& training) {
    training.learner.find_directions(slot.step, orthogonalizer_);
  });
  peers_.orthogonalize ? peers_.orthogonalize(orthogonalizer_) : orthogonalizer_.finish();
  for_active(
      [&](int, Slot& slot, Training& training) { slot.change = training.learner.step(slot.step); });
  for_active([&](int i, Slot& slot, Training&) {
    if (!limits_) return;
    if (const int fixed = slot.parameter.fixed_columns) {
      device_.fill(slot.change.col_range(0, fixed), 0);
    }
    limiter_.measure(i, slot.change);
  });
  if (limits_) find_factors(limiter_, scales.change, scales.limit);

  for_active([&](int i, Slot& slot, Training& training) {
    const LearnerStep& step = slot.step;
    if (limits_) device_.run(ApplyChange{slot.change, limiter_.factor(i), step.rows, step.values});
    if (!step.trial) training.regularizer.after_step(step, time_.number);
  });
}

void Optimizer::catch_up() {
  for (Slot& slot : slots_) {
    if (slot.training) slot.training->regularizer.catch_up(slot.step.scalars);
  }
}

ChangeLimiter::Counts Optimizer::counts() const {
  ChangeLimiter::Counts counts = limiter_.counts();
  counts.group.pop_back();
  counts.not_finite += clipper_.counts().not_finite;
  return counts;
}

TrainingState Optimizer::state() const {
  TrainingState state;
  for (size_t i = 0; i < slots_.size(); ++i) {
    const std::optional<Training>& training = slots_[i].training;
    const std::string prefix = slots_[i].parameter.name + "/";
    if (!training) {
      state.add(prefix, TrainingState{{"first_moment", "second_moment"},
                                      {View(), View()}});  // they keep their places
      continue;
    }
    state.add(prefix, training->learner.state());
    state.add(prefix, training->regularizer.state());
    if (!training->regularizer.defers()) continue;
    // What is owed is paid at the last update's rate.
    constexpr int kFloats = sizeof(LearnerScalars) / sizeof(float);
    auto* scalars = reinterpret_cast<float*>(device_scalars_.data() + i);
    state.add(prefix + "last_update", View{scalars, 1, kFloats, kFloats});
  }
  return state;
}

}  // namespace buna
