#include "learn/learner_options.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/error.h"

namespace buna {
namespace {

struct KnownLearner {
  std::string_view name;
  double rate, momentum, variance_momentum, epsilon;
};

// In the order of LearnerKind.
constexpr KnownLearner kLearners[] = {
    {"sgd", 0.1, 0, 0, 0},
    {"momentum", 0.1, 0.9, 0, 0},
    {"nesterov", 0.1, 0.9, 0, 0},
    {"adagrad", 0.01, 0, 0, 1e-8},
    {"fsadagrad", 0.001, 0.9, 0.99, 0},
    {"rmsprop", 0.1, 0, 0.99, 1e-6},
    {"adadelta", 1, 0, 0.95, 1e-8},
    {"adam", 0.001, 0.9, 0.99, 1e-8},
    {"adamax", 0.002, 0.9, 0.99, 1e-8},
    {"adamw", 0.001, 0.9, 0.99, 1e-8},
    {"muon", 0.001, 0.9, 0.99, 1e-8},
};

const KnownLearner& known(LearnerKind kind) { return kLearners[static_cast<int>(kind)]; }

void set_moments(const LearnerOptions& options, const UpdateTime& time, LearnerScalars* s) {
  const LearnerKind kind = options.kind;
  const double beta1 = options.momentum.compounded(time);
  s->beta1 = beta1;
  s->gain1 = options.unit_gain ? 1 - beta1 : 1;
  if (is_plain(kind)) return;

  const double beta2 = options.variance_momentum.compounded(time);
  s->beta2 = beta2;
  s->gain2 = 1 - beta2;
  double epsilon = options.epsilon > 0 ? options.epsilon : known(kind).epsilon;
  if (kind >= LearnerKind::kAdam) {
    const double correction2 = 1 / (1 - std::pow(beta2, time.number));
    s->correction1 = 1 / (1 - std::pow(beta1, time.number));
    s->correction2 = correction2;
    if (options.inner_epsilon && kind != LearnerKind::kAdamax) epsilon *= std::sqrt(correction2);
  }
  const bool under_root =
      kind == LearnerKind::kAdaGrad ? options.inner_epsilon : has_multipliers(kind);
  (under_root ? s->root_epsilon : s->epsilon) = epsilon;
}

}  // namespace

LearnerKind parse_learner(std::string_view name) {
  for (size_t i = 0; i < std::size(kLearners); ++i) {
    if (name == kLearners[i].name) return static_cast<LearnerKind>(i);
  }
  fail("there is no learner '{}'; choose {}", name, learner_names());
}

std::string learner_names() {
  std::string names;
  for (const KnownLearner& learner : kLearners) {
    names.append(names.empty() ? "" : "|").append(learner.name);
  }
  return names;
}

LearnerOptions LearnerOptions::defaults(LearnerKind kind) {
  LearnerOptions options(kind, known(kind).rate, known(kind).momentum);
  options.variance_momentum = known(kind).variance_momentum;
  return options;
}

double LearnerOptions::step_size(const UpdateTime& time) const {
  const double value = rate.at(time);
  if (!rate.unit && !is_plain(kind)) return value;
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
