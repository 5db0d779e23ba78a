#include "support/devices.h"

#include <cstdlib>
#include <string_view>

#include "cudamatrix/cuda_device.h"
#include "matrix/cpu_device.h"

namespace buna {

std::vector<std::string> DeviceTest::back_ends() { return {"cpu1", "cpu3", "cuda"}; }

void DeviceTest::SetUp() {
  if (GetParam() != "cuda") {
    device_ = make_cpu_device(GetParam() == "cpu1" ? 1 : 3);
    return;
  }
  try {
    device_ = gpu::open_device(GpuPrecision::kFp32);
  } catch (const Error& error) {
    const char* required = std::getenv("BUNA_REQUIRE_GPU");
    if (required && std::string_view(required) == "1") FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

}  // namespace buna
