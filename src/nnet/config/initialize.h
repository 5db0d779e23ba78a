// New components, from the options of Kaldi's `component` lines and with Kaldi's defaults. Each
// function takes the settings that it knows and leaves the rest.
#pragma once

#include <array>

#include "base/random.h"
#include "nnet/config/config_line.h"
#include "nnet/layers/self_repair.h"

namespace buna {

// Kaldi's LstmNonlinearityComponent has no options for these.
inline constexpr NaturalGradientSpec kLstmNaturalGradient{20, 80, 2, 1000, 4};
// For i, f, g, o and tanh(c).
inline constexpr std::array<float, 5> kLstmRepairThresholds{0.05F, 0.05F, 0.2F, 0.05F, 0.2F};

// With the options that every trained tensor has.
Tensor new_zeros(Settings& settings, int rows, int cols);
Tensor new_affine(Settings& settings, int inputs, int outputs, bool natural_gradient,
                  Random& random);
Tensor new_linear(Settings& settings, int inputs, int outputs, Random& random);
// The peephole of one gate.
Tensor new_scales(Settings& settings, int dim, bool natural_gradient, Random& random);
// All the peepholes of a fast LSTM. Also fills five entries of `self_repair`.
Tensor new_lstm_nonlinearity(Settings& settings, int cells, SelfRepairSpec* self_repair,
                             Random& random);

SelfRepairSpec take_self_repair(Settings& settings, float default_scale);
// Leaves the scale and the recurrence interval to the caller.
Truncation take_truncation(Settings& settings);

// The embedding that training starts from: Gaussian with a first column of ones.
Matrix new_word_embedding(int words, int dim, Random& random);
// Zeros, but for a 1 in the first element if feature 0 is the constant feature.
Matrix new_feature_embedding(int features, int dim, bool constant_feature);

}  // namespace buna
