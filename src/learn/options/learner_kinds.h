// The learners, and what sets each apart. docs/learners.md has the formulas.
#pragma once

#include <string>
#include <string_view>

#include "matrix/learner_operations.h"

namespace buna {

// kSgd and kMomentum differ only in their default momentum, and kAdam and kAdamW in weight decay.
// kMuon takes weight matrices by Muon, at a step size matched to Adam's, and all else by AdamW.
enum class LearnerKind {
  kSgd,
  kMomentum,
  kNesterov,
  kAdaGrad,
  kFsAdaGrad,
  kRmsProp,
  kAdaDelta,
  kAdam,
  kAdamax,
  kAdamW,
  kMuon
};

struct LearnerTraits {
  enum Feature {
    kPlain = 1,        // the step is in proportion to the gradient
    kMultipliers = 2,  // it is the gradient times a multiplier for each element, with no momentum
    kCorrected = 4,    // the moments are corrected for starting at 0
    // It heeds the setting of this name.
    kAverageMultiplier = 8,
    kInnerEpsilon = 16,
    kWeightDecay = 32
  };

  LearnerKind kind;
  std::string_view name;
  LearnerRule rule;
  // Defaults that suit most small networks. The last two are 0 for a learner that has none.
  double rate, momentum, variance_momentum, epsilon;
  int features;

  bool has(Feature feature) const { return (features & feature) != 0; }
};

const LearnerTraits& traits_of(LearnerKind kind);
inline bool has_weight_decay(LearnerKind kind) {
  return traits_of(kind).has(LearnerTraits::kWeightDecay);
}

// Throws Error for a name that is not one of learner_names().
LearnerKind parse_learner(std::string_view name);
// `sgd|momentum|...`
std::string learner_names();
// Such as `adagrad, adam or muon`.
std::string learners_with(LearnerTraits::Feature feature);

}  // namespace buna
