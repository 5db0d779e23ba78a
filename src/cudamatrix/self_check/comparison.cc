#include "cudamatrix/self_check/comparison.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "cudamatrix/self_check/samples.h"
#include "cudamatrix/self_check/trial_step.h"
#include "matrix/cpu_device.h"

namespace buna {
namespace {

template <typename Op, typename... Some>
constexpr bool kAmong = (std::is_base_of_v<Some, Op> || ...);

template <typename Op>
constexpr bool kIsBackward = false;
template <typename Op>
constexpr bool kIsBackward<Backward<Op>> = true;

// An operation that is not named here is checked for every job.
template <typename Op>
bool is_used_in(GpuWork work) {
  if (kAmong<Op, RmsNorm, SelfGate, Rotation, TreeAttention>) return work == GpuWork::kScoring;
  if (kAmong<Op, Squash, CrowdedProduct, MaxPool, MaxPoolGradient, PooledConvolutionGradient,
             LossLayer, Convolution, ImagePooling>) {
    return work == GpuWork::kClassifier;
  }
  const bool trains =
      kIsBackward<Op> || kAmong<Op, SelfRepair, NaturalGradientScale, NaturalGradientUpdate,
                                LearnerStep, MaxChange, ApplyChange>;
  return !trains || work != GpuWork::kScoring;
}

template <typename Op>
constexpr bool kRounds = kAmong<Op, Gemm, Lstm, Gru, OutputLayer, CrowdedProduct,
                                PooledConvolutionGradient, Convolution>;

#define BUNA_CHECK_OF(Op) \
  Check { #Op, run_sample < Op>, kRounds < Op> }
constexpr Check kStep{"a training step", run_small_steps, true};

// Of an operand's largest number.
double tolerance(const Check& check, GpuPrecision precision) {
  if (!check.rounds || precision == GpuPrecision::kFp32) return 1e-4;
  return precision == GpuPrecision::kTf32 ? 1e-2 : 5e-2;
}

std::vector<std::vector<double>> results(const Check& check, Device& device) {
  Operands operands(device);
  check.run(operands);
  return operands.contents();
}

}  // namespace

std::vector<Check> checks_for(GpuWork work) {
  std::vector<Check> checks;
#define BUNA_ADD(Op) \
  if (is_used_in<Op>(work)) checks.push_back(BUNA_CHECK_OF(Op));
  BUNA_FOR_OPERATIONS(BUNA_ADD)
#undef BUNA_ADD
  if (work != GpuWork::kScoring) checks.push_back(kStep);
  return checks;
}

std::vector<Check> checks_of_paths() {
  return {BUNA_CHECK_OF(Lstm), BUNA_CHECK_OF(Backward<Lstm>), BUNA_CHECK_OF(NaturalGradientUpdate),
          kStep};
}

double excess_error(const Check& check, Device& device, GpuPrecision precision) {
  const auto wanted = results(check, *make_cpu_device(1)), got = results(check, device);
  double worst = 0;
  for (size_t operand = 0; operand < wanted.size(); ++operand) {
    double largest = std::numeric_limits<float>::min(), error = 0;
    for (size_t i = 0; i < wanted[operand].size(); ++i) {
      const double difference = std::abs(got[operand][i] - wanted[operand][i]);
      if (std::isnan(difference)) return std::numeric_limits<double>::infinity();
      largest = std::max(largest, std::abs(wanted[operand][i]));
      error = std::max(error, difference);
    }
    worst = std::max(worst, error / largest);
  }
  return worst / tolerance(check, precision);
}

}  // namespace buna
