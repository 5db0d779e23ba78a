// Device's operations on images; see operations.h for the conventions. An image is one row of a
// matrix, with its maps last: map m of the pixel (y, x) is column (y * width + x) * maps + m.
// Each needs at least one image.
#pragma once

#include "matrix/image_shape.h"
#include "matrix/operations.h"

namespace buna {

// Where the windows lie along one axis. Window i covers `size` places from i * stride - padding.
struct Window {
  int size = 1;
  int stride = 1;
  int padding = 0;

  BUNA_HOST_DEVICE int start(int i) const { return i * stride - padding; }
};

// A layer that computes each pixel of its output from a window on its input. The output's shape
// says how many windows there are, so they may overhang the far edges by any amount.
struct Windowed {
  ImageShape in, out;
  Window vertical, horizontal;
  ConstView input;
  View output;  // forward only

  // Backward only.
  ConstView output_gradient;
  View input_gradient;
  bool add_to_input_gradient = false;  // or else it is not read
};

// Map f of an output pixel is row f of the weights times the window, which is laid out like an
// image and has zeros outside the input. Backward may leave out the input's gradient.
struct Convolution : Windowed {
  ConstView weights;                    // out.maps x patch_size()
  ConstView bias;                       // 1 x out.maps, or empty
  View weight_gradient, bias_gradient;  // overwritten

  BUNA_HOST_DEVICE int patch_size() const { return vertical.size * horizontal.size * in.maps; }
  bool has_bias() const { return !bias.empty(); }
};

enum class PoolingKind { kMax, kAverage };

// The largest or the mean of the elements that lie both in a window and in the input, and 0 if none
// does. So windows of one element that go on past the input's maps make ResNet's shortcut.
struct ImagePooling : Windowed {
  PoolingKind kind = PoolingKind::kMax;
  Window across_maps;  // its stride is 1
  // kMax. For each element of the output, without gaps, forward notes the input's column that won:
  // the first of equals, or -1. Only that one gets a gradient.
  int32_t* winners = nullptr;
};

// Column c belongs to unit c % units: a unit is a map, or an element if there are as many units as
// columns. With the mean and variance of a unit's elements in all rows,
//
//   output = scale * (input - mean) / sqrt(variance + epsilon) + shift + residual
//
// and then the ReLU, if it is asked for.
struct BatchNorm {
  ConstView input;
  ConstView scale, shift;  // 1 x units
  ConstView residual;      // may be empty, or the output
  View output;
  float epsilon = 1e-5F;
  bool relu = false;

  // 3 x units: mean, unbiased variance, and 1 once those have been set. In training they are set
  // from the first minibatch and move towards later ones by `running_rate`. Otherwise they stand in
  // for the minibatch's (0 and 1 do until they are set), and there is no backward.
  View running;
  bool training = true;
  float running_rate = 0;
  View statistics;  // 2 x units: mean and 1 / sqrt(variance + epsilon), as forward used them

  // Backward only. The output's gradient is turned into the residual's, with or without a residual.
  View output_gradient;
  View input_gradient;                  // overwritten; may be output_gradient or the input
  View scale_gradient, shift_gradient;  // overwritten

  BUNA_HOST_DEVICE int units() const { return scale.cols; }
};

}  // namespace buna
