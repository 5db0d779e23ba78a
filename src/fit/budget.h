// How long rnnlm-fit trains, and how its rate and dropout change on the way.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace buna {

// A run ends when it has used its tokens or its seconds, whichever comes first.
struct Budget {
  double tokens = 0;
  double seconds = 0;  // 0 is no limit

  // From 0 to 1. The seconds before training and those kept for finishing are not the schedule's.
  double fraction_used(int64_t tokens_done, double seconds_trained, double other_seconds) const {
    const double by_tokens = static_cast<double>(tokens_done) / tokens;
    if (seconds == 0) return std::min(by_tokens, 1.0);
    const double by_time =
        seconds > other_seconds ? seconds_trained / (seconds - other_seconds) : 1;
    return std::min(std::max(by_tokens, by_time), 1.0);
  }
};

// Some learners diverge if a short run hurries their rise.
enum class WarmUp { kFitsBudget, kWhole };

// The share of the peak rate for update `step`, counted from 1: a short rise, a plateau, and then a
// straight line to zero. It falls no further once the weights are being averaged.
inline float rate_scale(int64_t step, double fraction_used, double averaged_share,
                        WarmUp warm_up = WarmUp::kFitsBudget) {
  constexpr double kWarmUpSteps = 40, kWarmUpFraction = 0.05, kDecayFraction = 0.7;
  const double hurried = warm_up == WarmUp::kWhole ? 0 : fraction_used / kWarmUpFraction;
  const double rise = std::max(static_cast<double>(step) / kWarmUpSteps, hurried);
  return static_cast<float>(
      std::min({rise, 1.0, std::max(1 - fraction_used, averaged_share) / kDecayFraction}));
}

// The share of the full dropout. A model cannot overfit text that it sees for the first time, so
// dropout comes in only as the text repeats; one setting then suits short runs and long ones.
inline float dropout_scale(double epochs_done, double epochs_to_rise) {
  if (epochs_to_rise == 0) return 1;
  return static_cast<float>(-std::expm1(-std::max(epochs_done - 1, 0.0) / epochs_to_rise));
}

}  // namespace buna
