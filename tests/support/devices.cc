#include "support/devices.h"

#include <cstdlib>
#include <string_view>

#include "matrix/cpu_device.h"
#include "support/cuda_emulator/emulator.h"

namespace buna {

std::vector<std::string> DeviceTest::back_ends() { return {"cpu1", "cpu3", "emulated", "cuda"}; }

void DeviceTest::open(GpuPrecision precision) {
  if (emulated()) {
    device_ = emulated_gpu::open_device(precision);
    return;
  }
  if (GetParam() != "cuda") {
    device_ = make_cpu_device(GetParam() == "cpu1" ? 1 : 3);
    return;
  }
  try {
    device_ = gpu::open_device(precision);
  } catch (const Error& error) {
    const char* required = std::getenv("BUNA_REQUIRE_GPU");
    if (required && std::string_view(required) == "1") FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

}  // namespace buna
