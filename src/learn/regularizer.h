#pragma once

#include <vector>

#include "learn/learner.h"
#include "matrix/matrix.h"

namespace buna {

// Zeroes the gradient where the step's mask, if it has one, is 0.
void mask_gradient(Device& device, LearnerStep op);

// What acts on a parameter's values beside its learner: pruning, noise, and the penalties that
// shrink it. Shrinking is put off for the rows that a gradient leaves out, and between the updates
// of an interval. A row pays what it owes before its next step, at the rate of that step.
class Regularizer {
 public:
  // Prunes the values. `multipliers` are the learner's.
  Regularizer(Device& device, const LearnerOptions& options, const TrainedParameter& parameter,
              View multipliers);

  ConstView mask() const { return mask_.view(); }
  bool defers() const { return !times_.view().empty(); }

  // These take the learner's `shared` step.
  void before_step(const LearnerStep& shared);
  void after_step(const LearnerStep& shared, int64_t number);
  // Makes every row pay.
  void catch_up(const LearnerScalars* scalars);

  TrainingState state() const;

 private:
  LearnerStep on_rows(LearnerRule rule, const LearnerStep& shared) const;

  Device& device_;
  View values_, multipliers_;
  int fixed_columns_, interval_;
  bool shrinks_, noisy_;
  DeviceMatrix mask_, times_;
};

// Ones for the floor(size * (1 - sparsity)) values of largest magnitude, and zeros for the rest. Of
// equal values, the earlier are kept.
Matrix pruning_mask(ConstView values, double sparsity);

}  // namespace buna
