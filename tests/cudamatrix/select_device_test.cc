#include "cudamatrix/select_device.h"

#include "io/options.h"
#include "matrix/device_array.h"
#include "support/cuda_emulator/emulator.h"
#include "support/errors.h"

namespace buna {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr size_t kMiB = 1 << 20;

std::unique_ptr<Device> open_emulated() { return emulated_gpu::open_device(GpuPrecision::kTf32); }

std::string choice(const std::string& use_gpu, const std::string& precision = "") {
  const auto unchecked = [](const GpuRequest& request) {
    return emulated_gpu::open_device(request.precision, request.paths.value_or(GpuPaths()));
  };
  return select_device({use_gpu, 2, precision}, unchecked)->description();
}

class SelectDeviceTest : public testing::Test {
 protected:
  void TearDown() override { machine = {}; }

  static void expect_no_gpu(const std::string& cause) {
    for (const char* use_gpu : {"yes", "true", "wait"}) EXPECT_REFUSED(choice(use_gpu), cause);
    EXPECT_THAT(choice("optional"), StartsWith("the CPU"));
  }

  emulator::Machine& machine = emulator::machine();
};

TEST_F(SelectDeviceTest, FollowsTheOption) {
  for (const char* use_gpu : {"yes", "true", "optional", "wait"}) {
    EXPECT_THAT(choice(use_gpu), StartsWith("GPU 0, emulated card"));
  }
  for (const char* use_gpu : {"no", "false"}) {
    EXPECT_THAT(choice(use_gpu), StartsWith("the CPU (2 threads"));
  }
}

TEST_F(SelectDeviceTest, ReadsTheCommandLineAndLogsTheChoice) {
  Options options({"program", "--use-gpu=no", "--num-threads=3"});
  DeviceOptions device_options{"yes"};
  device_options.add_to(options);
  options.parse("", 0);
  testing::internal::CaptureStderr();
  select_device(device_options);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("Computing on the CPU (3 threads"));
}

TEST_F(SelectDeviceTest, RefusesBadOptions) {
  EXPECT_REFUSED(choice("maybe"), "yes, no, optional or wait, not 'maybe'");
  EXPECT_REFUSED(select_device({"no", -1}), "--num-threads");
}

TEST_F(SelectDeviceTest, TakesThePrecisionThatTheDeviceHas) {
  EXPECT_THAT(choice("yes"), HasSubstr("TF32 products"));
  EXPECT_THAT(choice("yes", "bf16"), HasSubstr("bf16 products"));
  EXPECT_THAT(choice("yes", "fp32"), HasSubstr("fp32 products"));
  machine.cards[0].capability = 75;
  EXPECT_THAT(choice("yes", "bf16"), HasSubstr("fp32 products"));
  testing::internal::CaptureStderr();
  choice("no", "bf16");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("the CPU computes in fp32"));
  EXPECT_REFUSED(choice("no", "fp16"), "fp32, tf32 or bf16, not 'fp16'");
}

TEST_F(SelectDeviceTest, TakesThePathsThatTheEnvironmentNames) {
  setenv("BUNA_GPU_PATHS", "graphs , persistent-lstm ", 1);
  EXPECT_THAT(choice("yes"), HasSubstr("products; graphs,persistent-lstm)"));
  setenv("BUNA_GPU_PATHS", "graph", 1);
  EXPECT_REFUSED(choice("optional"), "side-streams and persistent-lstm, not 'graph'");
  unsetenv("BUNA_GPU_PATHS");
  EXPECT_THAT(choice("yes"), HasSubstr("products)"));
}

TEST_F(SelectDeviceTest, NamesWhatIsMissing) {
  machine.has_cublas = false;
  expect_no_gpu("cuBLAS");
  machine.cards[0].capability = 61;
  expect_no_gpu("too old: its compute capability is 6.1");
  machine.cards.clear();
  expect_no_gpu("no card");
  machine.driver_version = 11080;
  expect_no_gpu("the NVIDIA driver is for CUDA 11");
  machine.driver_version = 0;
  expect_no_gpu("no NVIDIA driver");
}

TEST_F(SelectDeviceTest, TakesTheUsableCardWithMostMemoryAndOpensNoOther) {
  machine.cards = {{"small", 80, 500 * kMiB},      {"old", 70, 900 * kMiB},
                   {"held", 90, 900 * kMiB, true}, {"best", 75, 700 * kMiB},
                   {"full", 90, 10 * kMiB},        {"last", 86, 600 * kMiB}};
  const std::unique_ptr<Device> device = open_emulated();
  EXPECT_EQ(device->description(), "GPU 3, best (700 MiB free, fp32 products)");
  for (const emulator::Card& card : machine.cards) EXPECT_EQ(card.openings, card.name == "best");

  machine.cards[0].free_bytes = 800 * kMiB;
  EXPECT_THAT(choice("yes"), StartsWith("GPU 3"));
}

TEST_F(SelectDeviceTest, WithoutNvmlOpensEachToMeasureItAndKeepsOtherLibrariesContexts) {
  machine.has_nvml = false;
  machine.cards = {{"full", 90, 10 * kMiB},
                   {"PyTorch's", 90, 10 * kMiB, false, true},
                   {"small", 80, 500 * kMiB},
                   {"best", 80, 700 * kMiB}};
  EXPECT_THAT(choice("yes"), StartsWith("GPU 3"));
  EXPECT_FALSE(machine.cards[2].open);
  EXPECT_FALSE(machine.cards[0].open);
  EXPECT_TRUE(machine.cards[1].open);
}

TEST_F(SelectDeviceTest, LeavesTheCallersCardCurrent) {
  machine.cards = {{"PyTorch's", 80, 500 * kMiB}, {"ours", 80, 700 * kMiB}};
  for (const int callers : {-1, 0}) {
    machine.current_card = callers;
    {
      const auto device = emulated_gpu::open_device(GpuPrecision::kTf32, {true, true});
      EXPECT_THAT(device->description(), StartsWith("GPU 1"));
      const DeviceMatrix matrix(*device, Matrix(2, 2, 1).view());
      for (int i = 0; i < 3; ++i) {
        device->begin_step();
        device->combine(matrix.view(), nullptr, 2, 0, matrix.view());
        device->end_step();
      }
      EXPECT_EQ(download(*device, matrix.view())(1, 1), 8);
      EXPECT_EQ(machine.current_card, callers);
    }
    EXPECT_EQ(machine.current_card, callers);
  }
}

// The datasheets' peaks in TFLOP/s: a T4's 8 in fp32; an H200's 67, and 490 in TF32.
TEST_F(SelectDeviceTest, NominalSpeedFollowsTheCardAndThePrecision) {
  const auto teraflops = [&](int capability, int multiprocessors, GpuPrecision precision) {
    machine.cards[0].capability = capability;
    machine.cards[0].multiprocessors = multiprocessors;
    return emulated_gpu::open_device(precision)->nominal_speed() / 1e12;
  };
  EXPECT_NEAR(teraflops(75, 40, GpuPrecision::kTf32), 8.0 / 2, 1);
  EXPECT_NEAR(teraflops(90, 132, GpuPrecision::kFp32), 67.0 / 2, 10);
  EXPECT_NEAR(teraflops(90, 132, GpuPrecision::kTf32), 490.0 / 8, 12);
  EXPECT_NEAR(teraflops(90, 132, GpuPrecision::kBf16), 980.0 / 8, 24);
}

TEST_F(SelectDeviceTest, OnlyWaitWaitsForABusyCard) {
  machine.cards[0].free_bytes = 10 * kMiB;
  EXPECT_REFUSED(choice("yes"), "only 10 MiB free");
  machine = {};
  machine.cards[0].held_by_another = true;
  EXPECT_REFUSED(choice("yes"), "in use by another process");
  EXPECT_THAT(choice("optional"), StartsWith("the CPU"));
  int attempts = 0;
  const auto open_once_free = [&](const GpuRequest&) {
    machine.cards[0].held_by_another = ++attempts < 2;
    return open_emulated();
  };
  EXPECT_THAT(select_device({"wait"}, open_once_free)->description(), StartsWith("GPU 0"));
  EXPECT_EQ(attempts, 2);
}

TEST_F(SelectDeviceTest, ThisBuildWorksOnThisMachine) {
  const std::string found = select_device({"optional"})->description();
  if (found.rfind("GPU", 0) == 0) {
    EXPECT_THAT(select_device({"yes"})->description(), StartsWith("GPU"));
  } else {
    EXPECT_REFUSED(select_device({"yes"}), "no GPU is usable: ");
  }
}

TEST_F(SelectDeviceTest, NamesTheSizeWhenOutOfMemory) {
  EXPECT_REFUSED(open_emulated()->allocate(5000 * kMiB), "5000.0 MiB more are needed");
}

}  // namespace
}  // namespace buna
