// The optional paths change no result, so these tests count what reaches the emulated card.
#include <gmock/gmock.h>

#include "matrix/device_array.h"
#include "support/cuda_emulator/emulator.h"
#include "support/workloads.h"

namespace buna {
namespace {

template <typename Work>
int64_t launches(const Work& work) {
  const int64_t before = emulator::machine().launches;
  work();
  return emulator::machine().launches - before;
}

class LaunchesTest : public testing::Test {
 protected:
  // Adds `amount` to the total three times.
  void step(float amount) {
    device->begin_step();
    for (int i = 0; i < 3; ++i) device->combine(one.view(), nullptr, amount, 1, total.view());
    device->end_step();
  }
  void SetUp() override { device->synchronize(); }
  void TearDown() override { emulator::machine().captures_fail = false; }
  float read_total() { return download(*device, total.view())(0, 0); }

  std::unique_ptr<Device> device = emulated_gpu::open_device(GpuPrecision::kBf16, {true});
  DeviceMatrix one{*device, Matrix(1, 1, 1).view()}, total{*device, 1, 1};
};

TEST_F(LaunchesTest, AStepIsOneLaunchFromItsThirdTime) {
  for (const int expected : {3, 4, 1, 1}) {
    EXPECT_EQ(launches([&] { step(1); }), expected);
    EXPECT_EQ(launches([&] { step(100); }), expected);
  }
  EXPECT_EQ(read_total(), 4 * 303);
}

TEST_F(LaunchesTest, OnlyOtherGraphsPushAGraphOut) {
  for (const int times : {1, 2}) {
    for (int i = 0; i < 2; ++i) step(-1);
    for (int i = 0; i < 1100 * times; ++i) step(static_cast<float>(i - i % times + 2000 * times));
    EXPECT_EQ(launches([&] { step(-1); }), times == 1 ? 1 : 3);
  }
}

TEST_F(LaunchesTest, AFailedCaptureRunsPlainlyAndIsNotTriedAgain) {
  emulator::machine().captures_fail = true;
  testing::internal::CaptureStderr();
  for (int i = 0; i < 2; ++i) step(1);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("so steps run plainly"));
  EXPECT_EQ(launches([&] { step(1); }), 3);
  EXPECT_EQ(read_total(), 9);
}

TEST_F(LaunchesTest, IndependentNeighboursShareALaunch) {
  const DeviceMatrix rows(*device, 4, 5);
  const auto row = [&](int r) { return rows.view().row_range(r, 1); };
  EXPECT_EQ(launches([&] {
              device->begin_step();
              for (int r = 0; r < 4; ++r) device->fill(row(r), static_cast<float>(r));
              device->copy(row(1), row(0));
              device->copy(row(3), row(2));
              device->combine(row(0), nullptr, 10, 1, row(3));  // needs the first copy
              device->end_step();
            }),
            3);
  EXPECT_THAT(download(*device, rows.view().col_range(4, 1)).values(),
              testing::ElementsAre(1, 1, 3, 13));
}

TEST_F(LaunchesTest, UploadsCrossTogetherAndTheLastWins) {
  DeviceArray<char> letters(*device, 5);
  EXPECT_EQ(launches([&] {
              device->upload(letters.data(), "abcde", 5);
              device->upload(total.view(), Matrix(1, 1, 7).view());
              device->synchronize();
            }),
            2);
  device->upload(letters.data() + 1, "xyz", 3);
  device->upload(letters.data() + 3, "?", 1);
  EXPECT_THAT(letters.download(), testing::ElementsAre('a', 'x', 'y', '?', 'e'));
  EXPECT_EQ(read_total(), 7);
}

TEST_F(LaunchesTest, AGraphDoesNotOutliveItsScratch) {
  const auto square = [&](View matrix, View result) {
    device->begin_step();
    device->run(Gemm{matrix, false, matrix, false, result, 1, 1});
    device->end_step();
  };
  const DeviceMatrix large(*device, 40, 40), product(*device, 40, 40);
  for (int i = 0; i < 3; ++i) square(one.view(), total.view());
  square(large.view(), product.view());
  const DeviceArray<float> successor(*device, 4);  // takes the old scratch's place
  for (int i = 0; i < 2; ++i) square(one.view(), total.view());
  EXPECT_EQ(read_total(), 5);
  EXPECT_THAT(successor.download(), testing::Each(0));
}

TEST_F(LaunchesTest, ATransferOrReleaseWithinAStepKeepsTheOrder) {
  for (int i = 1; i <= 3; ++i) {
    device->begin_step();
    device->copy(DeviceMatrix(*device, 1, 1).view(), total.view());
    device->combine(one.view(), nullptr, 2, 1, total.view());
    device->end_step();
    device->begin_step();
    device->combine(one.view(), nullptr, 3, 1, total.view());
    EXPECT_EQ(read_total(), 5);
    device->end_step();
  }
}

TEST_F(LaunchesTest, AnOperandOfSeveralProductsIsRoundedOnce) {
  const DeviceMatrix shared(*device, 8, 8), other(*device, 8, 8), result(*device, 8, 8);
  device->run(Gemm{shared.view(), false, result.view(), false, other.view()});
  EXPECT_EQ(launches([&] {
              device->run(Gemm{other.view(), false, shared.view(), true, result.view()});
            }),
            2);
}

// The mean over natural gradient's period, for Kaldi's recipe at a tiny size but with all 32 steps.
int64_t launches_of_a_step(GpuPaths paths) {
  Workload workload = Workload::kaldi(16);
  workload.words = 60;
  workload.features = 40;
  workload.samples = 16;
  workload.shape.sequences = 2;
  const auto device = emulated_gpu::open_device(GpuPrecision::kTf32, paths);
  const EmbeddingSpec embedding = workload.embedding(16);
  Trainer trainer(*device, workload.network(), embedding, workload.options);
  Minibatch batch;
  MinibatchBuilder(workload.words, embedding.features_or_null(), workload.gradient)
      .build(workload.examples(1)[0], &batch);
  int number = 0;
  const auto train = [&](int steps) {
    for (int i = 0; i < steps; ++i) trainer.train(batch, ++number, {}, nullptr);
  };
  train(20);
  return launches([&] { train(4); }) / 4;
}

TEST(LaunchesOfTrainingTest, StayFew) {
  emulator::machine().fault_of = [](const void*, const std::string&) {
    return emulator::Fault::kIdle;
  };
  EXPECT_LE(launches_of_a_step({}), 580);
  EXPECT_EQ(launches_of_a_step({true, true}), 3);
  emulator::machine() = {};
}

constexpr int kSteps = 3, kCells = 40;

int64_t launches_of_an_lstm(size_t shared_bytes, GpuPrecision precision = GpuPrecision::kTf32) {
  emulator::machine().cards[0].shared_bytes = shared_bytes;
  const auto card = emulated_gpu::open_device(precision, {false, false, true});
  const DeviceMatrix memory(*card, 6 * kCells, 4 * kCells);
  Lstm op;
  op.steps = kSteps;
  op.sequences = 1;
  int used = 0;
  const auto take = [&](int rows, int cols) {
    return memory.view().row_range((used += rows) - rows, rows).col_range(0, cols);
  };
  op.recurrent_weights = take(4 * kCells, kCells);
  op.peepholes = take(3, kCells);
  op.gates = take(kSteps, 4 * kCells);
  op.cells = take(kSteps + 1, kCells);
  op.outputs = take(kSteps + 1, kCells);
  op.output_gradient = take(kSteps, kCells);
  const auto both = [&] {
    card->run(op);
    card->run(Backward{op});
  };
  both();
  return launches(both);
}

TEST(PersistentLstmTest, IsOneKernelAPassIfTheWeightsFit) {
  EXPECT_EQ(launches_of_an_lstm(99 << 10), 2);
  EXPECT_EQ(launches_of_an_lstm(32 << 10, GpuPrecision::kBf16), 2);
  testing::internal::CaptureStderr();
  EXPECT_EQ(launches_of_an_lstm(32 << 10), 4 * kSteps - 1);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr("cannot hold an LSTM of 40 cells"));
  emulator::machine() = {};
}

}  // namespace
}  // namespace buna
