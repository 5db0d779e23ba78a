#include "nnet/config/initialize.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/memory_limit.h"

namespace buna {
namespace {

Matrix zero_matrix(int rows, int cols) {
  if (int64_t{rows} * cols > std::numeric_limits<int32_t>::max()) {
    fail("a matrix of {} x {} parameters is too large; the limit is 2^31", rows, cols);
  }
  require_memory(int64_t{rows} * cols * int64_t{sizeof(float)});
  return {rows, cols};
}

void fill_gaussian(View values, float mean, float stddev, Random& random) {
  if (stddev < 0) fail("a standard deviation must not be negative");
  for (int r = 0; r < values.rows; ++r) {
    for (int c = 0; c < values.cols; ++c) values(r, c) = mean + stddev * random.gaussian();
  }
}

// Leaves any bias zero.
Tensor new_weights(Settings& settings, int inputs, int outputs, bool bias, Random& random) {
  Tensor component = new_zeros(settings, outputs, inputs + (bias ? 1 : 0));
  component.orthonormal_constraint = settings.take("orthonormal-constraint", 0.0F);
  const float stddev = settings.take<float>("param-stddev", 1 / std::sqrt(inputs));
  fill_gaussian(component.values.view().col_range(0, inputs), 0, stddev, random);
  return component;
}

NaturalGradientSpec take_natural_gradient(Settings& settings, int default_period) {
  NaturalGradientSpec spec;
  spec.update_period = settings.take("update-period", default_period);
  spec.num_samples_history = settings.take("num-samples-history", spec.num_samples_history);
  spec.alpha = settings.take("alpha", spec.alpha);
  return spec;
}

NaturalGradientSpec take_two_sided_natural_gradient(Settings& settings, int inputs, int outputs) {
  NaturalGradientSpec spec = take_natural_gradient(settings, 4);
  spec.rank_in = settings.take("rank-in", std::min(spec.rank_in, (inputs + 1) / 2));
  spec.rank_out = settings.take("rank-out", std::min(spec.rank_out, (outputs + 1) / 2));
  return spec;
}

}  // namespace

Tensor new_zeros(Settings& settings, int rows, int cols) {
  Tensor component;
  component.values = zero_matrix(rows, cols);
  component.learning_rate = settings.take("learning-rate", component.learning_rate);
  component.learning_rate_factor = settings.take("learning-rate-factor", 1.0F);
  component.max_change = settings.take("max-change", 0.0F);
  component.l2_regularize = settings.take("l2-regularize", 0.0F);
  return component;
}

Tensor new_affine(Settings& settings, int inputs, int outputs, bool natural_gradient,
                  Random& random) {
  Tensor affine = new_weights(settings, inputs, outputs, true, random);
  const float mean = settings.take("bias-mean", 0.0F), stddev = settings.take("bias-stddev", 1.0F);
  fill_gaussian(affine.values.view().col_range(inputs, 1), mean, stddev, random);
  if (natural_gradient) {
    affine.natural_gradient = take_two_sided_natural_gradient(settings, inputs, outputs);
  }
  return affine;
}

Tensor new_linear(Settings& settings, int inputs, int outputs, Random& random) {
  Tensor linear = new_weights(settings, inputs, outputs, false, random);
  linear.natural_gradient = take_two_sided_natural_gradient(settings, inputs, outputs);
  if (!settings.take("use-natural-gradient", true)) linear.natural_gradient.reset();
  return linear;
}

Tensor new_scales(Settings& settings, int dim, bool natural_gradient, Random& random) {
  Tensor scales = new_zeros(settings, 1, dim);
  const float mean = settings.take("param-mean", 1.0F);
  fill_gaussian(scales.values.view(), mean, settings.take("param-stddev", 0.0F), random);
  if (natural_gradient) {
    scales.natural_gradient = take_natural_gradient(settings, 10);
    scales.natural_gradient->rank_in = settings.take("rank", 8);
  }
  return scales;
}

Tensor new_lstm_nonlinearity(Settings& settings, int cells, SelfRepairSpec* self_repair,
                             Random& random) {
  Tensor peepholes = new_zeros(settings, 3, cells);
  fill_gaussian(peepholes.values.view(), 0, settings.take("param-stddev", 1.0F), random);
  peepholes.natural_gradient = kLstmNaturalGradient;
  if (settings.take("use-dropout", false)) fail("use-dropout=true is not supported");
  const float scale = settings.take("self-repair-scale", 1e-5F);
  const float sigmoid = settings.take("sigmoid-self-repair-threshold", kLstmRepairThresholds[0]);
  const float tanh = settings.take("tanh-self-repair-threshold", kLstmRepairThresholds[2]);
  for (const float threshold : {sigmoid, sigmoid, tanh, sigmoid, tanh}) {
    *self_repair++ = {scale, threshold, std::nullopt};
  }
  return peepholes;
}

SelfRepairSpec take_self_repair(Settings& settings, float default_scale) {
  return {settings.take("self-repair-scale", default_scale),
          settings.take<float>("self-repair-lower-threshold"),
          settings.take<float>("self-repair-upper-threshold")};
}

Truncation take_truncation(Settings& settings) {
  Truncation spec;
  spec.clipping_threshold = settings.take("clipping-threshold", spec.clipping_threshold);
  spec.zeroing_threshold = settings.take("zeroing-threshold", spec.zeroing_threshold);
  spec.zeroing_interval = settings.take("zeroing-interval", spec.zeroing_interval);
  return spec;
}

Matrix new_word_embedding(int words, int dim, Random& random) {
  Matrix embedding = zero_matrix(words, dim);
  fill_gaussian(embedding.view(), 0, 1 / std::sqrt(dim), random);
  for (int word = 0; word < words; ++word) embedding(word, 0) = 1;
  return embedding;
}

Matrix new_feature_embedding(int features, int dim, bool constant_feature) {
  Matrix embedding = zero_matrix(features, dim);
  if (constant_feature) embedding(0, 0) = 1;
  return embedding;
}

}  // namespace buna
