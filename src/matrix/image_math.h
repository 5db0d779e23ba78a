// The formulas of the image operations that both back ends use.
#pragma once

#include <cmath>

#include "matrix/image_operations.h"

namespace buna {

struct Interval {
  int begin, end;

  BUNA_HOST_DEVICE int size() const { return end > begin ? end - begin : 0; }
};

BUNA_HOST_DEVICE inline Interval clipped(int begin, int end, int limit) {
  return {begin < 0 ? 0 : begin, end > limit ? limit : end};
}

// Those of `places` places that window i covers.
BUNA_HOST_DEVICE inline Interval covered_by(const Window& window, int i, int places) {
  return clipped(window.start(i), window.start(i) + window.size, places);
}

// Those of `windows` windows that cover a place.
BUNA_HOST_DEVICE inline Interval covering(const Window& window, int place, int windows) {
  const int last_start = place + window.padding;
  return clipped((last_start - window.size + window.stride) / window.stride,
                 last_start / window.stride + 1, windows);
}

// Batch norm is made of sums over each unit, and then a linear function of each element. Forward
// sums x and x * x. Backward sums g and g * x, where g is the gradient below the ReLU.
struct UnitSums {
  double plain = 0;
  double times_input = 0;
};

// Forward: input * x + constant. Backward: gradient * g + input * x + constant.
struct UnitFunction {
  float gradient, input, constant;
};

BUNA_HOST_DEVICE inline double elements_per_unit(const BatchNorm& op) {
  const int columns = op.input.cols / op.units();
  return static_cast<double>(op.input.rows) * columns;
}

// Also writes the unit's statistics. The sums are used only in training.
BUNA_HOST_DEVICE inline UnitFunction batch_norm_function(const BatchNorm& op, int unit,
                                                         UnitSums sums) {
  const bool is_set = op.running(2, unit) != 0;
  double mean = op.running(0, unit), variance = is_set ? op.running(1, unit) : 1;
  if (op.training) {
    const double count = elements_per_unit(op);
    mean = sums.plain / count;
    variance = sums.times_input / count - mean * mean;
    if (variance < 0) variance = 0;
    const double unbiased = count > 1 ? variance * count / (count - 1) : variance;
    const float rate = is_set ? op.running_rate : 1;
    op.running(0, unit) += rate * (static_cast<float>(mean) - op.running(0, unit));
    op.running(1, unit) += rate * (static_cast<float>(unbiased) - op.running(1, unit));
    op.running(2, unit) = 1;
  }
  const float inverse_deviation = 1 / sqrtf(static_cast<float>(variance) + op.epsilon);
  op.statistics(0, unit) = static_cast<float>(mean);
  op.statistics(1, unit) = inverse_deviation;
  const float slope = op.scale(0, unit) * inverse_deviation;
  return {0, slope, static_cast<float>(op.shift(0, unit) - slope * mean)};
}

// Also writes the gradients of the unit's parameters.
BUNA_HOST_DEVICE inline UnitFunction batch_norm_gradient_function(const BatchNorm& op, int unit,
                                                                  UnitSums sums) {
  const double mean = op.statistics(0, unit), inverse_deviation = op.statistics(1, unit);
  const double scale_gradient = (sums.times_input - mean * sums.plain) * inverse_deviation;
  op.scale_gradient(0, unit) = static_cast<float>(scale_gradient);
  op.shift_gradient(0, unit) = static_cast<float>(sums.plain);
  const double slope = op.scale(0, unit) * inverse_deviation;
  const double share = slope / elements_per_unit(op);
  const double through_variance = -share * scale_gradient * inverse_deviation;
  return {static_cast<float>(slope), static_cast<float>(through_variance),
          static_cast<float>(-share * sums.plain - through_variance * mean)};
}

}  // namespace buna
