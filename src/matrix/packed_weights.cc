#include "matrix/packed_weights.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/error.h"

namespace buna {
namespace {

constexpr int kPanel = PackedWeights::kPanel, kGroup = PackedWeights::kGroup;
constexpr float kTopLevel = 127;
constexpr int kMaxQuantizedInputs = 1 << 16;  // keeps the sums within 32 bits

// Zeros that start on a cache line.
template <typename T>
struct AlignedArray {
  struct alignas(64) Line {
    T elements[64 / sizeof(T)];
  };

  explicit AlignedArray(size_t size) {
    const auto lines = std::make_shared<std::vector<Line>>(size * sizeof(T) / sizeof(Line) + 1);
    data = reinterpret_cast<T*>(lines->data());
    shared = {lines, data, size};
  }

  T* data;
  SharedArray<T> shared;
};

int64_t value_index(const PackedWeights& w, int output, int input) {
  return (int64_t{output / kPanel} * w.inputs + input) * kPanel + output % kPanel;
}

int64_t level_index(const PackedWeights& w, int output, int input) {
  const int64_t group = int64_t{output / kPanel} * w.groups() + input / kGroup;
  return (group * kPanel + output % kPanel) * kGroup + input % kGroup;
}

int8_t level_of(float value, float scale) {
  if (!(scale > 0)) return 0;
  return static_cast<int8_t>(std::lrint(std::clamp(value / scale, -kTopLevel, kTopLevel)));
}

// Rounding can add one to the sum of a pair of levels, which makes 128.
float scale_of(const float* row, int size) {
  float largest = 0;
  for (int i = 0; i < size; ++i) {
    largest = std::max(largest, std::abs(row[i]));
    if (i % 2 == 1) largest = std::max(largest, std::abs(row[i - 1] + row[i]));
  }
  return largest / kTopLevel;
}

// Each column's mean and standard deviation.
void describe_columns(ConstView table, std::vector<float>& means, std::vector<float>& deviations) {
  std::vector<double> sums(table.cols), squares(table.cols);
  for (int r = 0; r < table.rows; ++r) {
    for (int c = 0; c < table.cols; ++c) {
      const double value = double{table(r, c)} - table(0, c);
      sums[c] += value;
      squares[c] += value * value;
    }
  }
  for (int c = 0; c < table.cols; ++c) {
    const double mean = sums[c] / table.rows;
    means.push_back(static_cast<float>(table(0, c) + mean));
    deviations.push_back(
        static_cast<float>(std::sqrt(std::max(squares[c] / table.rows - mean * mean, 0.0))));
  }
}

}  // namespace

PackedWeights pack_weights(ConstView weights, ConstView bias) {
  PackedWeights packed;
  packed.outputs = weights.rows;
  packed.inputs = weights.cols;
  const size_t padded = size_t{kPanel} * packed.panels();
  const AlignedArray<float> values(padded * packed.inputs), biases(padded);
  for (int o = 0; o < packed.outputs; ++o) {
    for (int i = 0; i < packed.inputs; ++i) values.data[value_index(packed, o, i)] = weights(o, i);
    if (!bias.empty()) biases.data[o] = bias(o, 0);
  }
  packed.values = values.shared;
  packed.bias = biases.shared;
  return packed;
}

PackedWeights quantize(const PackedWeights& weights) {
  if (weights.quantized() || weights.inputs == 0) return weights;
  if (weights.inputs > kMaxQuantizedInputs) {
    fail("a layer of {} inputs is too wide for int8, which allows {}", weights.inputs,
         kMaxQuantizedInputs);
  }
  const Matrix plain = unpack(weights);
  const size_t padded = weights.bias.size();
  const AlignedArray<int8_t> levels(padded * weights.groups() * kGroup);
  const AlignedArray<float> scales(padded), sums(padded);
  for (int o = 0; o < weights.outputs; ++o) {
    scales.data[o] = scale_of(plain.row(o), weights.inputs);
    for (int i = 0; i < weights.inputs; ++i) {
      const int8_t level = level_of(plain(o, i), scales.data[o]);
      levels.data[level_index(weights, o, i)] = level;
      sums.data[o] += level;
    }
  }
  return {weights.outputs, weights.inputs, weights.bias, {},
          levels.shared,   scales.shared,  sums.shared};
}

PackedWeights output_range(const PackedWeights& weights, int first, int count) {
  PackedWeights part;
  part.outputs = count;
  part.inputs = weights.inputs;
  // In each array, a panel has some runs of `width` elements for every output in turn.
  const auto take = [&](const auto& all, int width) {
    const int64_t runs = all.size() / (int64_t{weights.panels()} * kPanel * width);
    const auto place = [&](int64_t o, int64_t run) {
      return ((o / kPanel * runs + run) * kPanel + o % kPanel) * width;
    };
    const AlignedArray<std::decay_t<decltype(all[0])>> some(runs * part.panels() * kPanel * width);
    for (int o = 0; o < count; ++o) {
      for (int64_t run = 0; run < runs; ++run) {
        std::copy_n(&all[place(first + o, run)], width, some.data + place(o, run));
      }
    }
    return some.shared;
  };
  part.bias = take(weights.bias, 1);
  part.values = take(weights.values, 1);
  part.levels = take(weights.levels, kGroup);
  part.scales = take(weights.scales, 1);
  part.level_sums = take(weights.level_sums, 1);
  return part;
}

Matrix unpack(const PackedWeights& weights) {
  Matrix plain(weights.outputs, weights.inputs + 1);
  for (int o = 0; o < weights.outputs; ++o) {
    for (int i = 0; i < weights.inputs; ++i) {
      plain(o, i) = weights.quantized()
                        ? weights.scales[o] * weights.levels[level_index(weights, o, i)]
                        : weights.values[value_index(weights, o, i)];
    }
    plain(o, weights.inputs) = weights.bias[o];
  }
  return plain;
}

PackedTable pack_table(Matrix table) {
  PackedTable packed;
  packed.rows = table.rows();
  packed.cols = table.cols();
  packed.values = SharedArray<float>(std::move(table.values()));
  return packed;
}

PackedTable quantize(const PackedTable& table) {
  if (table.quantized()) return table;
  std::vector<float> centers, col_scales, row_scales, row(table.cols);
  describe_columns(table.view(), centers, col_scales);
  const AlignedArray<int8_t> levels(table.values.size());
  for (int r = 0; r < table.rows; ++r) {
    float largest = 0;
    for (int c = 0; c < table.cols; ++c) {
      row[c] = col_scales[c] > 0 ? (table.view()(r, c) - centers[c]) / col_scales[c] : 0;
      largest = std::max(largest, std::abs(row[c]));
    }
    row_scales.push_back(largest / kTopLevel);
    std::transform(row.begin(), row.end(), levels.data + int64_t{r} * table.cols,
                   [&](float value) { return level_of(value, row_scales.back()); });
  }
  return {table.rows,
          table.cols,
          {},
          levels.shared,
          SharedArray<float>(std::move(centers)),
          SharedArray<float>(std::move(col_scales)),
          SharedArray<float>(std::move(row_scales))};
}

}  // namespace buna
