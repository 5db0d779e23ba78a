// Faults are planted in the emulated card.
#include <filesystem>
#include <fstream>
#include <map>

#include "cudamatrix/select_device.h"
#include "cudamatrix/self_check/trial_step.h"
#include "support/cuda_emulator/emulator.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

using emulator::Fault;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* kAllPaths = "graphs,side-streams,persistent-lstm";

std::vector<Check> all_checks() {
  std::map<std::string, Check> by_name;
  for (const GpuWork work : {GpuWork::kScoring, GpuWork::kClassifier}) {
    for (const Check& check : checks_for(work)) by_name.emplace(check.name, check);
  }
  std::vector<Check> checks;
  checks.reserve(by_name.size());
  for (const auto& [name, check] : by_name) checks.push_back(check);
  return checks;
}

using SoundCardTest = DeviceTest;

// A card rounds otherwise than the emulator, and must not be refused for it.
TEST_P(SoundCardTest, PassesEveryCheckWithRoomToSpare) {
  ASSERT_EQ(all_checks().size(), std::variant_size_v<Operation>);  // a step for FinishBackground
  for (const GpuPrecision precision :
       {GpuPrecision::kFp32, GpuPrecision::kTf32, GpuPrecision::kBf16}) {
    for (const bool paths : {false, true}) {
      const std::unique_ptr<Device> gpu = open_gpu(precision, {paths, paths, paths});
      for (const Check& check : paths ? checks_of_paths() : all_checks()) {
        if (!check.rounds && precision != GpuPrecision::kFp32) continue;
        EXPECT_LT(excess_error(check, *gpu, precision), emulated() ? 0.25 : 0.5)
            << check.name << " on " << gpu->description();
      }
    }
  }
}

BUNA_TEST_ON_GPUS(SoundCardTest);

class EmulatedSelfCheckTest : public testing::Test {
 protected:
  EmulatedSelfCheckTest() { setenv("XDG_CACHE_HOME", cache.path("").c_str(), 1); }
  void TearDown() override {
    machine = {};
    unsetenv("XDG_CACHE_HOME");
    unsetenv("BUNA_GPU_PATHS");
  }

  void plant(Fault fault, const std::string& kernel) {
    machine.fault_of = [=](const void*, const std::string& type) {
      return type.find(kernel) == std::string::npos ? Fault::kNone : fault;
    };
  }

  // Leaves what it logged in `log`.
  std::unique_ptr<Device> select(const std::string& use_gpu,
                                 GpuWork work = GpuWork::kLanguageModel) {
    const auto time_step = [&](Device& device) {
      ++timings;
      const GpuPaths paths = GpuPaths::parse(device.traits().fast_paths);
      double seconds = 1;
      for (const auto& [name, on] : kGpuPaths)
        seconds *= !(paths.*on) ? 1 : name == slow_path ? 0.99 : 0.5;
      return seconds;
    };
    DeviceOptions options{use_gpu, 1};
    options.work = work;
    testing::internal::CaptureStderr();
    const std::shared_ptr<void> on_exit(
        nullptr, [&](void*) { log = testing::internal::GetCapturedStderr(); });
    return select_device(options, [&](const GpuRequest& request) {
      return open_checked_gpu(request, {emulated_gpu::open_device, time_step});
    });
  }
  std::string paths() { return select("yes")->traits().fast_paths; }

  emulator::Machine& machine = emulator::machine();
  TempDir cache;
  std::string log, slow_path;
  int timings = 0;
};

TEST_F(EmulatedSelfCheckTest, EveryKernelThatDoesNothingIsCaught) {
  const std::unique_ptr<Device> gpu = emulated_gpu::open_device(GpuPrecision::kBf16);
  struct Kernel {
    std::string type;
    std::vector<Check> checks;  // that launch it
  };
  std::map<const void*, Kernel> kernels;
  for (const Check& check : all_checks()) {
    machine.fault_of = [&](const void* kernel, const std::string& type) {
      std::vector<Check>& checks =
          kernels.try_emplace(kernel, Kernel{type, {}}).first->second.checks;
      if (checks.empty() || checks.back().run != check.run) checks.push_back(check);
      return Fault::kIdle;
    };
    excess_error(check, *gpu, GpuPrecision::kBf16);
  }
  EXPECT_GT(kernels.size(), 70);
  for (const auto& [address, kernel] : kernels) {
    // Without their uploads, kernels would follow wild indexes.
    if (kernel.type.find("scatter") != std::string::npos) continue;
    machine.fault_of = [wrong = address](const void* launched, const std::string&) {
      return launched == wrong ? Fault::kIdle : Fault::kNone;
    };
    const auto fails = [&](const Check& check) {
      return excess_error(check, *emulated_gpu::open_device(GpuPrecision::kBf16),
                          GpuPrecision::kBf16) > 1;
    };
    EXPECT_TRUE(std::any_of(kernel.checks.begin(), kernel.checks.end(), fails)) << kernel.type;
  }
}

TEST_F(EmulatedSelfCheckTest, AWrongKernelCostsTheCardAndIsNamed) {
  plant(Fault::kLastBlock, "perform(buna::Backward<buna::Gru>");
  EXPECT_REFUSED(select("yes"), "Backward<Gru> differs from the CPU's result");
  machine.fault_of = nullptr;  // it is remembered, as a race need not show again
  EXPECT_THAT(select("optional")->description(), StartsWith("the CPU"));
  EXPECT_THAT(log, AllOf(HasSubstr("WARNING"), HasSubstr("Backward<Gru>"), HasSubstr("Deleting ")));
  EXPECT_THAT(select("yes", GpuWork::kScoring)->description(), StartsWith("GPU"));
}

TEST_F(EmulatedSelfCheckTest, AKernelThatCrashesIsNamed) {
  plant(Fault::kCrash, "perform(buna::Multiply");
  EXPECT_REFUSED(select("yes"), "Multiply fails in the self-check: CUDA: an illegal memory access");
}

TEST_F(EmulatedSelfCheckTest, OnlyAJobThatUsesTheKernelLosesTheCard) {
  setenv("BUNA_GPU_PATHS", "", 1);
  plant(Fault::kLastBlock, "perform(buna::MaxPool const");
  EXPECT_THAT(select("yes")->description(), StartsWith("GPU"));
  EXPECT_REFUSED(select("yes", GpuWork::kClassifier), "MaxPool differs");
}

TEST_F(EmulatedSelfCheckTest, TakesThePathsThatPayAndRemembers) {
  slow_path = "side-streams";
  EXPECT_EQ(paths(), "graphs,persistent-lstm");
  EXPECT_EQ(timings, 4);
  slow_path = "graphs";
  machine.launches = 0;
  EXPECT_EQ(paths(), "graphs,persistent-lstm");
  EXPECT_LT(machine.launches, 10);
  EXPECT_THAT(log, Not(HasSubstr("checks")));

  setenv("BUNA_GPU_PATHS", "side-streams", 1);
  EXPECT_EQ(paths(), "side-streams");
  EXPECT_EQ(timings, 4);
}

TEST_F(EmulatedSelfCheckTest, AnotherDriverOrCardOrADamagedRecordIsCheckedAgain) {
  const auto checks_again = [&] {
    select("yes", GpuWork::kScoring);
    return log.find("gave the CPU's results") != std::string::npos;
  };
  EXPECT_TRUE(checks_again());
  EXPECT_FALSE(checks_again());
  machine.driver_release = "2.0";
  EXPECT_TRUE(checks_again());
  machine.cards = {{"full", 80, 0}, {}};
  EXPECT_TRUE(checks_again());
  for (const auto& file : std::filesystem::recursive_directory_iterator(cache.path(""))) {
    if (file.is_regular_file()) std::filesystem::resize_file(file, 20);
  }
  EXPECT_TRUE(checks_again());
  setenv("XDG_CACHE_HOME", cache.write("not a folder", "").c_str(), 1);
  EXPECT_TRUE(checks_again());
}

TEST_F(EmulatedSelfCheckTest, AWrongPathIsLeftOffEvenIfItIsAskedFor) {
  plant(Fault::kIdle, "(buna::Lstm, buna::emulated_gpu::(anonymous namespace)::Products, ");
  machine.graphs_drop_a_task = true;
  EXPECT_EQ(paths(), "side-streams");
  EXPECT_THAT(log, HasSubstr("path graphs is off: a training step differs"));
  EXPECT_THAT(log, HasSubstr("path persistent-lstm is off: Backward<Lstm> differs"));
  setenv("BUNA_GPU_PATHS", kAllPaths, 1);
  EXPECT_EQ(paths(), "side-streams");
}

TEST_F(EmulatedSelfCheckTest, GraphsThatCannotBeCapturedAreLeftOffAndTriedByTheNextJob) {
  machine.captures_fail = true;
  EXPECT_EQ(paths(), "side-streams,persistent-lstm");
  EXPECT_THAT(log, HasSubstr("path graphs is off for this job: no step was replayed"));
  machine.captures_fail = false;
  EXPECT_EQ(paths(), kAllPaths);
}

TEST_F(EmulatedSelfCheckTest, APathThatRuinsTheProcessIsLeftOffByTheNext) {
  plant(Fault::kLastingCrash, "::Products");
  EXPECT_THAT(select("optional")->description(), StartsWith("the CPU"));
  EXPECT_THAT(log, HasSubstr("Lstm fails in the self-check"));
  machine.crashed = false;
  EXPECT_EQ(paths(), "graphs,side-streams");
}

TEST_F(EmulatedSelfCheckTest, APathWhoseCheckNeverEndedIsLeftOff) {
  struct Killed {};
  machine.fault_of = [](const void*, const std::string& type) {
    return type.find("::Products") == std::string::npos ? Fault::kNone : throw Killed();
  };
  EXPECT_THROW(paths(), Killed);
  machine.fault_of = nullptr;
  EXPECT_EQ(paths(), "graphs,side-streams");
  EXPECT_THAT(log, HasSubstr("its check did not finish"));
}

// The emulator would take hours over the arithmetic.
TEST_F(EmulatedSelfCheckTest, TheTimedStepIsAcceptedAndReplayed) {
  machine.skips_products = true;
  plant(Fault::kIdle, "");
  const std::unique_ptr<Device> gpu = emulated_gpu::open_device(GpuPrecision::kTf32, {true, true});
  EXPECT_GT(time_trial_step(*gpu), 0);
  EXPECT_GE(gpu->counters().replayed_steps, 12);
  EXPECT_LT(gpu->counters().peak_bytes, 200 << 20);
}

}  // namespace
}  // namespace buna
