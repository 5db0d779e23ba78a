// Runs one test on every back end:
//
//   using LayerTest = DeviceTest;
//   TEST_P(LayerTest, Name) { Layer layer(device()); ... }
//   BUNA_TEST_ON_EVERY_DEVICE(LayerTest);
//
// The instances end in /cpu1, /cpu3, /cpu_sse4, /cpu_scalar, /emulated and /cuda. The last are
// skipped without a usable card, unless BUNA_REQUIRE_GPU=1 makes that a failure. /emulated_paths
// and /cuda_paths, for the suites that ask for them, have all GpuPaths on.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "cudamatrix/cuda_device.h"
#include "matrix/device.h"

namespace buna {

// The back ends compute in full single precision, so that one tolerance serves them all.
class DeviceTest : public testing::TestWithParam<std::string> {
 public:
  static std::vector<std::string> back_ends();

 protected:
  void SetUp() override { open(GpuPrecision::kFp32); }
  void open(GpuPrecision precision);
  // Another one of this GPU back end.
  std::unique_ptr<Device> open_gpu(GpuPrecision precision, GpuPaths paths = {}) const;

  // Each test has a new one.
  Device& device() { return *device_; }
  // The emulator is thousands of times slower than a GPU, so long tests should shrink or skip.
  bool emulated() const { return GetParam().rfind("emulated", 0) == 0; }

 private:
  std::unique_ptr<Device> device_;
};

}  // namespace buna

#define BUNA_TEST_ON(prefix, suite, names)       \
  INSTANTIATE_TEST_SUITE_P(prefix, suite, names, \
                           [](const auto& instance) { return instance.param; })
#define BUNA_TEST_ON_EVERY_DEVICE(suite) \
  BUNA_TEST_ON(, suite, testing::ValuesIn(::buna::DeviceTest::back_ends()))
#define BUNA_TEST_ON_GPUS(suite) BUNA_TEST_ON(, suite, testing::Values("emulated", "cuda"))
#define BUNA_TEST_ON_GPU_PATHS(suite) \
  BUNA_TEST_ON(Paths, suite, testing::Values("emulated_paths", "cuda_paths"))
