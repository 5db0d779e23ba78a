// The emulator must catch the faults that it is trusted to catch.
#include "support/cuda_emulator/emulator.h"

#include <gmock/gmock.h>

#include <set>

#include "matrix/device_array.h"

namespace buna {
namespace {

using testing::HasSubstr;

// Returns the fault, if any.
std::string run_block(int threads, void (*kernel)()) {
  cudaLaunchConfig_t config{dim3(1), dim3(threads), nullptr};
  cudaStreamCreateWithFlags(&config.stream, cudaStreamNonBlocking);
  cudaError_t status = cudaLaunchKernelEx(&config, kernel);
  if (status == cudaSuccess) status = cudaStreamSynchronize(config.stream);
  cudaStreamDestroy(config.stream);
  return status == cudaSuccess ? "" : cudaGetErrorString(status);
}

TEST(EmulatorTest, ReportsBadLaunchesAndBarriers) {
  EXPECT_THAT(run_block(2048, [] {}), HasSubstr("invalid configuration"));
  const auto missed_barrier = [] {
    if (threadIdx.x != 40) __syncthreads();
  };
  EXPECT_THAT(run_block(64, missed_barrier), HasSubstr("not all threads"));
  EXPECT_THAT(run_block(40, [] { __shfl_xor_sync(~0U, 1, 1); }), HasSubstr("not all threads"));
  const auto two_barriers = [] {
    if (threadIdx.x < 32) __syncthreads();
    if (threadIdx.x >= 32) __syncthreads();
  };
  EXPECT_THAT(run_block(64, two_barriers), HasSubstr("different barriers"));
  EXPECT_EQ(run_block(64, [] { __syncthreads(); }), "");
}

// What the last thread sees of the first one's write.
template <bool kWithBarrier>
std::set<int> values_seen() {
  static int written;
  static std::set<int> seen;
  for (int run = 0; run < 20; ++run) {
    written = 0;
    run_block(64, [] {
      if (threadIdx.x == 0) written = 1;
      if (kWithBarrier) __syncthreads();
      if (threadIdx.x == 63) seen.insert(written);
    });
  }
  return seen;
}

TEST(EmulatorTest, ARaceChangesTheResult) {
  EXPECT_THAT(values_seen<false>(), testing::ElementsAre(0, 1));
  EXPECT_THAT(values_seen<true>(), testing::ElementsAre(1));
}

class EmulatedStreamsTest : public testing::Test {
 protected:
  void SetUp() override {
    for (cudaStream_t* stream : {&main, &side})
      cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    runs = 0;
  }
  void TearDown() override {
    for (cudaStream_t stream : {main, side}) cudaStreamDestroy(stream);
    cudaEventDestroy(event);
  }

  static void count_on(cudaStream_t stream) {
    const cudaLaunchConfig_t config{dim3(1), dim3(1), stream};
    cudaLaunchKernelEx(
        &config, +[] { ++runs; });
  }
  cudaError_t follow(cudaStream_t follower, cudaStream_t leader) const {
    cudaEventRecord(event, leader);
    return cudaStreamWaitEvent(follower, event, 0);
  }

  static inline int runs;
  cudaStream_t main = nullptr, side = nullptr;
  cudaEvent_t event = nullptr;
  cudaGraph_t graph = nullptr;
};

TEST_F(EmulatedStreamsTest, AStreamWaitsOnlyForWhatItFollows) {
  count_on(side);
  cudaStreamSynchronize(main);
  EXPECT_EQ(runs, 0);
  follow(main, side);
  cudaStreamSynchronize(main);
  EXPECT_EQ(runs, 1);
}

TEST_F(EmulatedStreamsTest, ACaptureKeepsCudasRules) {
  const auto capture = [&](const std::function<void()>& work) {
    cudaStreamBeginCapture(main, cudaStreamCaptureModeThreadLocal);
    work();
    return cudaStreamEndCapture(main, &graph);
  };
  void* memory = nullptr;
  EXPECT_EQ(capture([&] { cudaMalloc(&memory, 4); }), cudaErrorStreamCaptureInvalidated);
  EXPECT_EQ(capture([&] { cudaStreamSynchronize(main); }), cudaErrorStreamCaptureInvalidated);
  EXPECT_EQ(capture([&] { follow(main, side); }), cudaErrorStreamCaptureInvalidated);
  const auto fork = [&] {
    follow(side, main);
    count_on(side);
  };
  EXPECT_EQ(capture(fork), cudaErrorStreamCaptureUnjoined);
  cudaDeviceSynchronize();
  EXPECT_EQ(runs, 0);
}

TEST(EmulatorDeathTest, GuardsDeviceMemory) {
  const std::unique_ptr<Device> device = emulated_gpu::open_device(GpuPrecision::kFp32);
  const DeviceArray<float> array(*device, 8);
  EXPECT_DEATH(*static_cast<volatile float*>(array.data()) = 1, "");
  const auto overrun = [&] {
    device->fill({DeviceArray<float>(*device, 8).data(), 1, 9, 9}, 0);
    device->synchronize();
  };
  EXPECT_DEATH(overrun(), "outside an allocation of 32 bytes");
}

}  // namespace
}  // namespace buna
