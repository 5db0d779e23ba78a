#pragma once

#include <cstdint>
#include <vector>

#include "matrix/device_array.h"

namespace buna {

// Max-change: factors that hold the norm of each group's change, and of all together, within
// limits. Norms, factors and counts stay on the device. On gradients, this is norm clipping.
class ChangeLimiter {
 public:
  struct Counts {
    std::vector<int64_t> group;  // how often each group's limit was met
    int64_t global = 0;
    int64_t not_finite = 0;
  };

  // A limit of 0 is none.
  ChangeLimiter(Device& device, const std::vector<float>& limits, float global_limit);

  void measure(int group, ConstView change);
  // Device memory: what measure() found, for each group.
  Span<double> squared_norms() const { return {squared_norms_.data(), squared_norms_.size()}; }
  // The changes are to be multiplied by `scale`, and the limits are multiplied by `limit_scale`.
  void find_factors(float scale = 1, float limit_scale = 1);
  // Device memory. It includes `scale`, and is 0 if any change is not finite.
  const float* factor(int group) const { return factors_.data() + group; }

  // Waits for the device.
  Counts counts() const;

 private:
  Device& device_;
  float global_limit_;
  DeviceArray<float> limits_, factors_;
  DeviceArray<double> squared_norms_;
  DeviceArray<int64_t> counts_;
};

}  // namespace buna
