#pragma once

#include "learn/change_limiter.h"

namespace buna {

// Muon's step (Jordan and others, 2024): five Newton-Schulz iterations that keep a matrix's
// singular vectors and bring its singular values to between about 0.7 and 1.2.
class Orthogonalizer {
 public:
  explicit Orthogonalizer(Device& device);

  // matrix = scale * (the result).
  void apply(View matrix, float scale);

 private:
  void polynomial(ConstView gram, View out);

  Device& device_;
  ChangeLimiter normalizer_;
  DeviceMatrix copy_, gram_, step_, total_, spare_, one_;
};

}  // namespace buna
