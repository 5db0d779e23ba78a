// Constant weights in the forms that scoring reads. They are the same for every instruction set, so
// a file can hold them as they are.
#pragma once

#include <cstdint>
#include <vector>

#include "base/shared_array.h"
#include "matrix/matrix.h"

namespace buna {

// An affine transform. Outputs are taken kPanel at a time, and padded with zeros to fill the last
// panel, so that a product reads the weights once and in order.
struct PackedWeights {
  static constexpr int kPanel = 16;
  static constexpr int kGroup = 4;  // the 8-bit products that one instruction adds up
  static constexpr int kMixed = 64;

  int outputs = 0, inputs = 0;
  SharedArray<float> bias;

  // In single precision: [panel][input][output in the panel].
  SharedArray<float> values;

  // Or in 8 bits: [panel][group][output in the panel][input in the group]. A weight is its level
  // times its output's scale. The levels of inputs 2k and 2k + 1 add up to at most 128 in size, so
  // that their products with two bytes add up within 16 bits, as AVX2 needs.
  SharedArray<int8_t> levels;
  SharedArray<float> scales;
  SharedArray<float> level_sums;  // for each output

  // Unless these are empty, the levels are balanced: they do not meet the inputs x, but
  // (x - input_centers) * input_scales, after a Hadamard transform of each whole run of kMixed. A
  // few outlying inputs or weights then no longer take all of a row's range.
  SharedArray<float> input_centers = {}, input_scales = {};

  int panels() const { return (outputs + kPanel - 1) / kPanel; }
  int groups() const { return (inputs + kGroup - 1) / kGroup; }
  bool quantized() const { return !scales.empty(); }
  bool balanced() const { return !input_scales.empty(); }
};

// The mean and the standard deviation of each column of the rows that it has been shown.
class ColumnMoments {
 public:
  void add(ConstView rows);
  std::vector<float> means() const;
  std::vector<float> deviations() const;

 private:
  std::vector<double> origins_, sums_, squares_;
  double count_ = 0;
};

// `weights` is outputs x inputs, and there may be no inputs. `bias` is a column, or empty for
// zeros.
PackedWeights pack_weights(ConstView weights, ConstView bias = {});
PackedWeights quantize(const PackedWeights& weights);
// Balanced, for inputs like those. The weights are in single precision.
PackedWeights quantize(const PackedWeights& weights, const ColumnMoments& inputs);
// A copy of some outputs, with the same levels.
PackedWeights output_range(const PackedWeights& weights, int first, int count);
// outputs x (inputs + 1), the bias being the last column.
Matrix unpack(const PackedWeights& weights);
// One row of that.
void unpack_output(const PackedWeights& weights, int output, float* row);

// A matrix that is read a row at a time.
struct PackedTable {
  int rows = 0, cols = 0;

  // In single precision, row-major.
  SharedArray<float> values;

  // Or in 8 bits: centers[c] + col_scales[c] * row_scales[r] * levels[r][c]. Centring and scaling
  // the columns keeps a few large ones, such as a word's bias, from taking all of a row's range.
  SharedArray<int8_t> levels;
  SharedArray<float> centers, col_scales, row_scales;

  bool quantized() const { return !levels.empty(); }
  // Only in single precision.
  ConstView view() const { return {values.data(), rows, cols, cols}; }
};

PackedTable pack_table(Matrix table);
PackedTable quantize(const PackedTable& table);

}  // namespace buna
