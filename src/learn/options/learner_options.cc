#include "learn/options/learner_options.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace buna {
namespace {

void set_moments(const LearnerOptions& options, const UpdateTime& time, LearnerScalars* s) {
  const LearnerTraits& learner = traits_of(options.kind);
  const double beta1 = options.momentum.compounded(time);
  s->beta1 = beta1;
  s->gain1 = options.unit_gain ? 1 - beta1 : 1;
  if (learner.has(LearnerTraits::kPlain)) return;

  const double beta2 = options.variance_momentum.compounded(time);
  s->beta2 = beta2;
  s->gain2 = 1 - beta2;
  const bool has_choice = learner.has(LearnerTraits::kInnerEpsilon);
  double epsilon = options.epsilon > 0 ? options.epsilon : learner.epsilon;
  if (learner.has(LearnerTraits::kCorrected)) {
    const double correction2 = 1 / (1 - std::pow(beta2, time.number));
    s->correction1 = 1 / (1 - std::pow(beta1, time.number));
    s->correction2 = correction2;
    if (has_choice && options.inner_epsilon) epsilon *= std::sqrt(correction2);
  }
  const bool under_root =
      learner.has(LearnerTraits::kMultipliers) && (options.inner_epsilon || !has_choice);
  (under_root ? s->root_epsilon : s->epsilon) = epsilon;
}

}  // namespace

LearnerOptions LearnerOptions::defaults(LearnerKind kind) {
  const LearnerTraits& learner = traits_of(kind);
  LearnerOptions options(kind, learner.rate, learner.momentum);
  options.variance_momentum = learner.variance_momentum;
  return options;
}

double LearnerOptions::step_size(const UpdateTime& time) const {
  const double value = rate.at(time);
  if (!rate.unit && !traits_of(kind).has(LearnerTraits::kPlain)) return value;
  const double unit = rate.unit.value_or(Schedule::kPerMinibatch);
  const double units = unit == Schedule::kPerMinibatch ? 1 : time.samples / unit;
  return value * units / gradient_samples(time);
}

LearnerScalars LearnerOptions::scalars(const UpdateTime& time) const {
  BUNA_ASSERT(time.samples > 0 && time.number > 0);
  const double samples = gradient_samples(time);
  const double step = step_size(time) * rate_factor * time.rate_scale;
  LearnerScalars s;
  s.time = time.number % LearnerScalars::kTimePeriod;
  s.samples = time.samples;
  s.gradient_scale = samples / time.samples;
  if (clip > 0) s.clip = std::min<double>(clip * samples, s.clip);
  s.rate = step;
  set_moments(*this, time, &s);
  s.muon_momentum = muon_momentum;
  s.step_growth = step_growth;
  s.step_shrinkage = step_shrinkage;
  s.least_step = least_step;
  s.largest_step = largest_step;
  s.l1 = step * samples * l1;
  s.l2 = proximal ? step * samples * l2 : 0;
  s.noise = noise.at(time);
  s.seed_high = time.seed >> 40;
  s.seed_low = time.seed & 0xffffff;
  return s;
}

}  // namespace buna
