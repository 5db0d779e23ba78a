// How one parameter is trained.
#pragma once

#include "learn/options/learner_kinds.h"
#include "learn/options/schedule.h"
#include "matrix/learner_operations.h"

namespace buna {

// The settings that are plain numbers, whose defaults do not depend on the learner. Thresholds and
// penalties are for one sample.
struct LearnerSettings {
  float rate_factor = 1;  // 0 freezes the parameter
  bool mean_gradient = false;
  bool unit_gain = true;
  double epsilon = 0;               // 0 is the learner's default
  bool inner_epsilon = false;       // under AdaGrad's root, and before Adam's correction
  bool average_multiplier = false;  // AdaGrad and RMSProp divide their multipliers by the mean
  float muon_momentum = 0.95F;
  float step_growth = 1.2F, step_shrinkage = 0.7F, least_step = 1e-3F, largest_step = 0.1F;

  float clip = 0;        // each element of the gradient; 0 is off, here and below
  float clip_norm = 0;   // the norm of the parameter's gradient
  float max_change = 0;  // the norm of its change
  float l1 = 0, l2 = 0;
  // L2 shrinks the values after the step, as L1 does, and both go by the learner's multipliers.
  bool proximal = false;
  int regularize_interval = 1;  // updates between shrinkings
  double prune = 0;             // the share of the values, smallest at the start, that stay 0
};

struct LearnerOptions : LearnerSettings {
  LearnerOptions(LearnerKind kind = LearnerKind::kSgd, double rate = 0, double momentum = 0)
      : kind(kind), rate(rate), momentum(momentum) {}

  // With the rate and momenta of its LearnerTraits.
  static LearnerOptions defaults(LearnerKind kind);

  // What multiplies the gradient, or the learner's direction, before any factor. A rate without a
  // unit is for the mean gradient, as in PyTorch.
  double step_size(const UpdateTime& time) const;
  // How many samples the gradient that the learner sees is a sum over.
  double gradient_samples(const UpdateTime& time) const { return mean_gradient ? 1 : time.samples; }
  // Computed in double precision, as one minus a momentum may be tiny.
  LearnerScalars scalars(const UpdateTime& time) const;

  LearnerKind kind;
  Schedule rate, momentum;
  Schedule variance_momentum = 0.99;  // also AdaDelta's rho and RMSProp's gamma
  Schedule noise;                     // the deviation of what is added to the values
};

}  // namespace buna
