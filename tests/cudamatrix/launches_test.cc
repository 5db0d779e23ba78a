// The optional paths change no result, so these tests count what reaches the emulated card.
#include <gmock/gmock.h>

#include "matrix/device_array.h"
#include "support/cuda_emulator/emulator.h"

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

TEST_F(LaunchesTest, RarelyUsedGraphsAreDropped) {
  for (int i = 0; i < 2; ++i) step(-1);
  for (int i = 0; i < 300; ++i) {
    step(static_cast<float>(i + 1));
    step(0);
  }
  EXPECT_EQ(launches([&] { step(0); }), 1);
  EXPECT_EQ(launches([&] { step(-1); }), 3);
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

constexpr int kSteps = 3, kCells = 40;

int64_t launches_of_an_lstm(size_t shared_bytes) {
  emulator::machine().cards[0].shared_bytes = shared_bytes;
  const auto card = emulated_gpu::open_device(GpuPrecision::kTf32, {false, false, true});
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
  EXPECT_EQ(launches_of_an_lstm(8 << 10), 4 * kSteps - 1);
  emulator::machine() = {};
}

}  // namespace
}  // namespace buna
