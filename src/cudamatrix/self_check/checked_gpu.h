// No job trusts a card until the card has given the CPU's results.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "cudamatrix/self_check/comparison.h"

namespace buna {

// An operation fails its check on the plain path.
class GpuFaulty : public Error {
 public:
  using Error::Error;
};

struct GpuRequest {
  GpuPrecision precision = GpuPrecision::kTf32;
  GpuWork work = GpuWork::kLanguageModel;
  std::optional<GpuPaths> paths = {};  // in place of the fastest; they too must pass
};

struct GpuHardware {
  std::function<std::unique_ptr<Device>(GpuPrecision, GpuPaths)> open;
  std::function<double(Device&)> time_step;
};

// With the fast paths that pass their checks and pay. Throws GpuFaulty, which names the operation,
// or as `hardware.open` does. Checks and timings are made once, and kept in a CardRecord.
std::unique_ptr<Device> open_checked_gpu(const GpuRequest& request, const GpuHardware& hardware);

}  // namespace buna
