// The arguments and contracts of the operations that update parameters; see operations.h.
#pragma once

#include "matrix/operations.h"

namespace buna {

// With g = gradient * *gradient_scale, w the value, and rate times step->rate_scale:
enum class LearnerRule {
  kSgd,      // change = beta1 * change + rate * (g - decay * w); with beta1 0, change is not read
  kAdam,     // change = rate * (corrected first / (sqrt(corrected second) + epsilon) - decay * w)
  kNesterov  // first = beta1 * first + g; change = g + beta1 * first
};

// Turns a gradient into a proposed change; see learner_element(). If *gradient_scale is 0, the
// change is zero and the moments stay as they are, whatever the gradient holds.
struct LearnerStep {
  LearnerRule rule = LearnerRule::kSgd;
  ConstView gradient;
  View change;  // may be `gradient`
  // Row i of the gradient belongs to row rows[i] of these three. The rows are distinct.
  ConstView values;
  View first, second;                     // moments; `first` may be empty for kAdam with beta1 0
  const int32_t* rows = nullptr;          // null means row i
  const float* gradient_scale = nullptr;  // null means 1
  const StepState* step = nullptr;
  float rate = 0;
  float decay = 0;
  float beta1 = 0;
  float beta2 = 0;
  float epsilon = 0;
};

}  // namespace buna
