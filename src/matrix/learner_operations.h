// The arguments and contracts of the operations that update parameters; see operations.h.
#pragma once

#include <cfloat>
#include <type_traits>

#include "matrix/operations.h"

namespace buna {

// A learner's numbers for one update. They live on the device, so that a step can be replayed. All
// are finite floats, so that a checkpoint can hold them as a row.
struct LearnerScalars {
  // Updates are counted modulo this, below which a float holds every whole number.
  static constexpr int kTimePeriod = 1 << 24;

  float time = 0;
  float samples = 1;
  float gradient_scale = 1, clip = FLT_MAX;
  float rate = 0;
  float beta1 = 0, gain1 = 1, correction1 = 1;
  float beta2 = 0, gain2 = 1, correction2 = 1;
  float epsilon = 0, root_epsilon = 0;
  float muon_momentum = 0;
  float step_growth = 0, step_shrinkage = 0, least_step = 0, largest_step = 0;
  float l1 = 0, l2 = 0;  // of kShrink, for one update, the rate included
  float noise = 0, seed_high = 0, seed_low = 0;
};

constexpr float kFirstRmsPropStep = 0.02F;

// With w the value, m = first, v = second and
//
//   g = clamp(gradient * scalars.gradient_scale * *gradient_scale, clip) - l2 * w
enum class LearnerRule {
  kSgd,        // change = rate g
  kMomentum,   // m = beta1 m + gain1 rate g;  change = m
  kNesterov,   // the same m;  change = beta1 m + gain1 rate g
  kAdaGrad,    // v += g^2;  a = 1 / (sqrt(v + root_epsilon) + epsilon);  change = rate a g
  kFsAdaGrad,  // v = beta2 v + gain2 g^2;  *count += gain2 (samples - *count);
               // m = beta1 m + gain1 g min(10, sqrt(*count / v));  change = rate m
  kRmsProp,    // the same v, from g^2;  s = third grows while m = sign(g) stays, and else shrinks;
               // a = s / sqrt(v + root_epsilon);  change = rate a g
  kAdaDelta,   // the same v;  a = sqrt((m + root_epsilon) / (v + root_epsilon));
               // m = beta2 m + gain2 (a g)^2;  change = rate a g
  kAdam,       // the same v;  m = beta1 m + gain1 g;
               // change = rate (correction1 m / (sqrt(correction2 v) + epsilon) - decay w)
  kAdamax,     // the same m;  v = max(beta2 v, |g|);  change = rate correction1 m / (v + epsilon)
  kMuon,       // m = muon_momentum m + g;  change = g + muon_momentum m
  // These take the gradient as it is.
  kDescend,  // change = rate (gradient / *mean_multiplier - decay w)
  kMask,     // change = gradient * mask
  // These change w, and use only the gradient's shape.
  kNoise,  // w += noise * mask * N(0, 1), drawn from the seed and the place
  kShrink  // w = sign(w) max(|w| - n a l1, 0) / (1 + n a l2), for the n updates that the row owes
};

// Turns a gradient into a change. If *gradient_scale is 0, the change is zero and the moments stay
// as they are, whatever the gradient holds. Moments below 1e-30 become 0, as subnormals are slow.
struct LearnerStep {
  LearnerRule rule = LearnerRule::kSgd;
  const LearnerScalars* scalars = nullptr;
  View gradient;
  View change;  // may be `gradient` or `first`; if it is empty, the change is added to the values

  // Row i of the gradient belongs to row rows[i] of the views below. The rows are distinct.
  const int32_t* rows = nullptr;  // null means row i
  View values;
  View first, second, third;  // `first` may be empty where beta1 is 0
  View multipliers;           // a, written by the rules that have one; empty means ones
  ConstView mask;             // empty means ones
  // One row, of when each row was last visited; empty means in every update. kAdaDelta decays the
  // moments for the updates that a row missed.
  View times;

  float* count = nullptr;
  const float* gradient_scale = nullptr;   // null means 1
  const float* mean_multiplier = nullptr;  // null means 1
  float l2 = 0;
  float decay = 0;
  bool trial = false;         // leaves the moments, *count and the times as they are
  bool without_rate = false;  // change = a g
  bool before_step = false;   // kShrink pays for the updates before this one only
};

// Calls visit(std::integral_constant<LearnerRule, rule>()).
template <int Rule = 0, typename Visit>
void with_constant_rule(LearnerRule rule, const Visit& visit) {
  constexpr auto kRule = static_cast<LearnerRule>(Rule);
  if (rule == kRule) return visit(std::integral_constant<LearnerRule, kRule>());
  if constexpr (kRule != LearnerRule::kShrink) with_constant_rule<Rule + 1>(rule, visit);
}

// Online natural gradient models the covariance of the rows of X (n x D) as
// basis' * diag(d) * basis + rho * I, and preconditions with X - X * basis' * shrunk_basis.
struct FisherEstimate {
  View basis;                  // rank x D, with orthonormal rows
  View shrunk_basis;           // row i of the basis times natural_gradient_shrinkage(i)
  double* spectrum = nullptr;  // d, in descending order, then rho
  float alpha = 0;
};

// *factor = |X| / |preconditioned X|; see natural_gradient_factor().
struct NaturalGradientScale {
  FisherEstimate estimate;
  const double* squared_norm = nullptr;        // of X
  const float* squared_projections = nullptr;  // for each row of the basis, |X * row|^2
  float* factor = nullptr;
};

// Moves the estimate towards the covariance of X:
//
//   Y = (eta / n) * product + (1 - eta) * diag(d + rho) * basis
//   Y Y' = U diag(c) U' in double precision, c descending and floored at (rho * (1 - eta))^2
//   basis = diag(c)^-1/2 U' Y, and the spectrum as in update_fisher_spectrum()
//
// When that function asks for it, the rows are then orthonormalized in order, unless they already
// are to within 1e-4; a row that depends on those before it is replaced by some unit vector
// orthogonal to them. Nothing changes if *squared_norm is not finite.
struct NaturalGradientUpdate {
  FisherEstimate estimate;
  View product;                          // (X * basis')' * X; overwritten
  const double* squared_norm = nullptr;  // of X
  int rows = 0;                          // n
  float eta = 0;                         // below 1
  // Lets it run beside later operations. Until FinishBackground, those must not write
  // its arguments, nor read what it writes.
  bool background = false;
};

// Later operations come after those that were left to run in the background.
struct FinishBackground {};

// The factors that hold each group's change, and their total, within limits; see
// max_change_factors().
struct MaxChange {
  int groups = 0;
  const double* squared_norms = nullptr;
  const float* limits = nullptr;  // 0 is no limit; null is none at all
  float global_limit = 0;
  float scale = 1;        // what the changes are multiplied by when no limit is met
  float limit_scale = 1;  // multiplies every limit
  float* factors = nullptr;
  // Counts, added to: each group's limit met, the global one met, a change not finite. May be null.
  int64_t* counts = nullptr;
};

// values(rows[i]) += *factor * change(i), for distinct rows; null rows mean row i. A factor of 0
// marks a change that is not finite: the values stay and the change is zeroed.
struct ApplyChange {
  View change;
  const float* factor = nullptr;
  const int32_t* rows = nullptr;
  View values;
};

}  // namespace buna
