// The formulas of classifier_operations.h that both back ends take one number at a time.
#pragma once

#include <cmath>

#include "matrix/classifier_operations.h"

namespace buna {

constexpr float kSeluScale = 1.0507009873554805F;
constexpr float kSeluDepth = kSeluScale * 1.6732632423543772F;

BUNA_HOST_DEVICE inline float squash(Squashing squashing, float x) {
  if (squashing == Squashing::kSelu) return x > 0 ? kSeluScale * x : kSeluDepth * expm1f(x);
  const float sigmoid = 1 / (1 + expf(-x));
  return squashing == Squashing::kClampedSigmoid ? sigmoid : 2 * sigmoid - 1;
}

// At the output y.
BUNA_HOST_DEVICE inline float squash_slope(Squashing squashing, float y) {
  if (squashing == Squashing::kSelu) return y > 0 ? kSeluScale : y + kSeluDepth;
  const bool sigmoid = squashing == Squashing::kClampedSigmoid;
  const float low = sigmoid ? 0.01F : -0.98F, high = sigmoid ? 0.99F : 0.98F;
  y = y < low ? low : y > high ? high : y;
  return sigmoid ? y * (1 - y) : (1 - y * y) / 2;
}

BUNA_HOST_DEVICE inline float tanh_error(float e) {
  return fabsf(e) > 0.9999999F ? copysignf(17, e) : logf((1 + e) / (1 - e));
}

BUNA_HOST_DEVICE inline float target_of(const LossLayer& op, int sample, int c) {
  return op.labels ? static_cast<float>(op.labels[sample] == c) : op.targets(sample, c);
}

// How many outputs come before that of the sample's class; of equal outputs the first comes first.
// A class is an output with the largest target, or under libcudann's losses with a target of
// exactly 1. Of several, the best placed counts.
BUNA_HOST_DEVICE inline int rank_of_class(const LossLayer& op, int sample) {
  const float* y = op.outputs.row(sample);
  const int classes = op.outputs.cols;
  float wanted = 1;
  if (!op.labels && (op.loss == Loss::kCrossEntropy || op.loss == Loss::kSquaredError)) {
    wanted = op.targets(sample, 0);
    for (int c = 1; c < classes; ++c) wanted = fmaxf(wanted, op.targets(sample, c));
  }
  int best = -1;
  for (int c = 0; c < classes; ++c) {
    if (target_of(op, sample, c) == wanted && (best < 0 || y[c] > y[best])) best = c;
  }
  if (best < 0) return INT32_MAX;
  int rank = 0;
  for (int c = 0; c < classes; ++c) rank += y[c] > y[best] || (y[c] == y[best] && c < best) ? 1 : 0;
  return rank;
}

// These two write the sample's gradient, unless that is null, and return its loss.
BUNA_HOST_DEVICE inline double cross_entropy(const LossLayer& op, int sample, float* gradient) {
  const float* y = op.outputs.row(sample);
  const int classes = op.outputs.cols;
  float largest = y[0], mass = 0;
  for (int c = 1; c < classes; ++c) largest = y[c] > largest ? y[c] : largest;
  double normalizer = 0, loss = 0;
  for (int c = 0; c < classes; ++c) {
    normalizer += expf(y[c] - largest);
    mass += target_of(op, sample, c);
    loss += target_of(op, sample, c) * (largest - y[c]);
  }
  const auto share = static_cast<float>(mass / normalizer);
  for (int c = 0; gradient && c < classes; ++c) {
    const float slope = target_of(op, sample, c) - share * expf(y[c] - largest);
    gradient[c] = fabsf(slope) < 1e-15F ? 0 : slope;  // its square would be subnormal, and slow
  }
  return loss + mass * log(normalizer);
}

BUNA_HOST_DEVICE inline double squared_error(const LossLayer& op, int sample, float* gradient) {
  double sum = 0;
  for (int c = 0; c < op.outputs.cols; ++c) {
    const float e = (target_of(op, sample, c) - op.outputs(sample, c)) / op.span;
    sum += e * e;
    if (!gradient) continue;
    gradient[c] = op.loss == Loss::kTanhError     ? tanh_error(e)
                  : op.loss == Loss::kLinearError ? e
                                                  : 2 * e / op.span;
  }
  return op.loss == Loss::kSquaredError ? sum : sum / op.outputs.cols;
}

BUNA_HOST_DEVICE inline LossSums judge_sample(const LossLayer& op, int sample) {
  float* gradient = op.gradient.empty() ? nullptr : op.gradient.row(sample);
  const int rank = rank_of_class(op, sample);
  return {1,
          op.loss == Loss::kCrossEntropy ? cross_entropy(op, sample, gradient)
                                         : squared_error(op, sample, gradient),
          rank > 0 ? 1. : 0., rank >= op.top_k ? 1. : 0.};
}

}  // namespace buna
