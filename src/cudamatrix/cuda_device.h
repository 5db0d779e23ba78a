// The CUDA back end, as code that knows nothing of CUDA sees it.
#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "matrix/device.h"

namespace buna {

// There is a suitable card, but other processes hold it or all of its memory.
class GpuBusy : public Error {
 public:
  using Error::Error;
};

// An allocation did not fit.
class GpuFull : public Error {
 public:
  using Error::Error;
};

// How the operands of matrix products are rounded, unless Gemm::precise forbids it.
enum class GpuPrecision { kFp32, kTf32, kBf16 };

// Faster ways to the same results; docs/gpu.md describes them.
struct GpuPaths {
  bool graphs = false;
  bool side_streams = false;
  bool persistent_lstm = false;

  // As a list with commas, which is how BUNA_GPU_PATHS holds them.
  static GpuPaths parse(const std::string& names);
  std::string names() const;
};

struct NamedGpuPath {
  const char* name;
  bool GpuPaths::*on;
};
inline constexpr NamedGpuPath kGpuPaths[] = {{"graphs", &GpuPaths::graphs},
                                             {"side-streams", &GpuPaths::side_streams},
                                             {"persistent-lstm", &GpuPaths::persistent_lstm}};

namespace gpu {

// Opens the usable card with the most free memory. Throws GpuBusy, or an Error with the cause.
// A card without TF32 and bf16 computes in fp32. Jobs go through open_checked_gpu().
std::unique_ptr<Device> open_device(GpuPrecision precision, GpuPaths paths);

}  // namespace gpu
}  // namespace buna
