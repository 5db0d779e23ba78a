#include "support/devices.h"

#include <hwy/targets.h>

#include <cstdlib>
#include <string_view>

#include "matrix/cpu_device.h"
#include "support/cuda_emulator/emulator.h"

namespace buna {

namespace {

// All but two back ends get the best that the processor has.
void choose_instruction_set(const std::string& back_end) {
  hwy::SetSupportedTargetsForTest(0);
  const int64_t all = hwy::SupportedTargets();
  if (back_end == "cpu_sse4" && (all & HWY_SSE4)) hwy::SetSupportedTargetsForTest(HWY_SSE4);
  if (back_end == "cpu_scalar") hwy::SetSupportedTargetsForTest(HWY_EMU128 | HWY_SCALAR);
}

}  // namespace

std::vector<std::string> DeviceTest::back_ends() {
  return {"cpu1", "cpu3", "cpu_sse4", "cpu_scalar", "emulated", "cuda"};
}

std::unique_ptr<Device> DeviceTest::open_gpu(GpuPrecision precision, GpuPaths paths) const {
  if (!emulated()) return gpu::open_device(precision, paths);
  // A persistent kernel has a block for each.
  emulator::machine().cards[0].multiprocessors = paths.persistent_lstm ? 5 : 1;
  return emulated_gpu::open_device(precision, paths);
}

void DeviceTest::open(GpuPrecision precision) {
  choose_instruction_set(GetParam());
  if (GetParam().rfind("cpu", 0) == 0) {
    device_ = make_cpu_device(GetParam() == "cpu1" ? 1 : 3);
    return;
  }
  const bool paths = GetParam().find("_paths") != std::string::npos;
  try {
    device_ = open_gpu(precision, {paths, paths, paths});
  } catch (const Error& error) {
    const char* required = std::getenv("BUNA_REQUIRE_GPU");
    if (emulated() || (required && std::string_view(required) == "1")) FAIL() << error.what();
    GTEST_SKIP() << "needs a card: " << error.what();
  }
}

}  // namespace buna
