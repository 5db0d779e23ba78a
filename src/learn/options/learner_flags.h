// The flags that choose and tune the learners, the same in every program that trains.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/options.h"
#include "learn/optimizer.h"

namespace buna {

// Those that each group of parameters may have for itself. Empty text is the learner's default.
struct GroupFlags : LearnerSettings {
  std::string learner = "sgd";
  std::string learning_rate, momentum, variance_momentum, noise;  // schedules

  bool has_rate() const;  // which is neither empty nor 0
};

// A program sets its own defaults before add_to().
struct LearnerFlags {
  using Defaults = std::function<LearnerOptions(LearnerKind)>;

  GroupFlags all;
  std::string groups;  // `PATTERN name=value ...; PATTERN ...`
  float max_gradient_norm = 0, max_change = 0, weight_decay = 0;
  float backstitch_scale = 0;
  int backstitch_interval = 1;  // for the caller, who runs the passes

  void add_to(Options& options);
  void add_all_but_weight_decay(Options& options);
  // Groups for --help. The program's `own` option ends the first.
  static void group_learner(Options& options, const std::string& own);
  static void group_limits(Options& options);
  // Throws Error for a value out of range. `defaults` gives the rate and momenta that are not set.
  // Once the parameters are known, call OptimizerOptions::check_groups().
  OptimizerOptions resolve(const Defaults& defaults = LearnerOptions::defaults) const;
  // Throws Error also for a flag that would do nothing, as no learner that it reaches uses it.
  void check(const Defaults& defaults = LearnerOptions::defaults) const;
  // ` --name=value` for each flag that differs.
  std::string differences_from(LearnerFlags other) const;
};

}  // namespace buna
