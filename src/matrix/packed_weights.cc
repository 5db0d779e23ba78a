#include "matrix/packed_weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "base/error.h"

namespace buna {
namespace {

constexpr int kPanel = PackedWeights::kPanel, kGroup = PackedWeights::kGroup;
constexpr int kMixed = PackedWeights::kMixed;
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

// Applied twice, it multiplies by kMixed. Elements after the last whole run stay.
void hadamard_transform(float* row, int size) {
  for (float* run = row; run + kMixed <= row + size; run += kMixed) {
    for (int distance = 1; distance < kMixed; distance *= 2) {
      for (int first = 0; first < kMixed; first += 2 * distance) {
        for (int i = first; i < first + distance; ++i) {
          const float a = run[i], b = run[i + distance];
          run[i] = a + b;
          run[i + distance] = a - b;
        }
      }
    }
  }
}

// Rounding either factor of a product costs in proportion to the two's lengths, which are least if
// each input and its column of weights are made equally large.
std::vector<float> balancing_scales(ConstView weights, std::vector<float> deviations) {
  std::vector<double> squares(weights.cols);
  for (int o = 0; o < weights.rows; ++o) {
    for (int i = 0; i < weights.cols; ++i) squares[i] += double{weights(o, i)} * weights(o, i);
  }
  std::vector<float> sizes;
  sizes.reserve(squares.size());
  for (const double sum : squares) sizes.push_back(static_cast<float>(std::sqrt(sum)));
  // An input that was quiet in the sample may not stay so.
  for (std::vector<float>* values : {&deviations, &sizes}) {
    const double mean = std::accumulate(values->begin(), values->end(), 0.0) / weights.cols;
    const auto least = static_cast<float>(mean > 1e-20 ? mean / 8 : 1);
    for (float& value : *values) value = std::max(value, least);
  }
  std::vector<float> scales;
  for (int i = 0; i < weights.cols; ++i) {
    const bool is_mixed = i < weights.cols / kMixed * kMixed;
    scales.push_back(std::sqrt(sizes[i] / deviations[i] / (is_mixed ? kMixed : 1)));
  }
  return scales;
}

// `plain` is as unpack() gives it.
PackedWeights quantize_plain(const Matrix& plain) {
  PackedWeights weights;
  weights.outputs = plain.rows();
  weights.inputs = plain.cols() - 1;
  if (weights.inputs > kMaxQuantizedInputs) {
    fail("a layer of {} inputs is too wide for int8, which allows {}", weights.inputs,
         kMaxQuantizedInputs);
  }
  const size_t padded = size_t{kPanel} * weights.panels();
  const AlignedArray<int8_t> levels(padded * weights.groups() * kGroup);
  const AlignedArray<float> biases(padded), scales(padded), sums(padded);
  for (int o = 0; o < weights.outputs; ++o) {
    biases.data[o] = plain(o, weights.inputs);
    scales.data[o] = scale_of(plain.row(o), weights.inputs);
    for (int i = 0; i < weights.inputs; ++i) {
      const int8_t level = level_of(plain(o, i), scales.data[o]);
      levels.data[level_index(weights, o, i)] = level;
      sums.data[o] += level;
    }
  }
  return {weights.outputs, weights.inputs, biases.shared, {},
          levels.shared,   scales.shared,  sums.shared};
}

}  // namespace

void ColumnMoments::add(ConstView rows) {
  if (rows.empty()) return;
  if (origins_.empty()) origins_.assign(rows.row(0), rows.row(0) + rows.cols);
  sums_.resize(rows.cols);
  squares_.resize(rows.cols);
  for (int r = 0; r < rows.rows; ++r, ++count_) {
    for (int c = 0; c < rows.cols; ++c) {
      const double value = rows(r, c) - origins_[c];
      sums_[c] += value;
      squares_[c] += value * value;
    }
  }
}

std::vector<float> ColumnMoments::means() const {
  std::vector<float> all(sums_.size());
  for (size_t c = 0; c < all.size(); ++c) {
    all[c] = static_cast<float>(origins_[c] + sums_[c] / count_);
  }
  return all;
}

std::vector<float> ColumnMoments::deviations() const {
  std::vector<float> all(sums_.size());
  for (size_t c = 0; c < all.size(); ++c) {
    const double mean = sums_[c] / count_;
    all[c] = static_cast<float>(std::sqrt(std::max(squares_[c] / count_ - mean * mean, 0.0)));
  }
  return all;
}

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
  return weights.quantized() || weights.inputs == 0 ? weights : quantize_plain(unpack(weights));
}

PackedWeights quantize(const PackedWeights& weights, const ColumnMoments& inputs) {
  const int size = weights.inputs;
  Matrix plain = unpack(weights);
  std::vector<float> centers = inputs.means();
  BUNA_ASSERT(!weights.quantized() && centers.size() == static_cast<size_t>(size));
  std::vector<float> scales =
      balancing_scales(plain.view().col_range(0, size), inputs.deviations());
  for (int o = 0; o < plain.rows(); ++o) {
    float* row = plain.row(o);
    row[size] =
        static_cast<float>(std::inner_product(row, row + size, centers.data(), 0.0 + row[size]));
    for (int i = 0; i < size; ++i) row[i] /= scales[i] * (i < size / kMixed * kMixed ? kMixed : 1);
    hadamard_transform(row, size);
  }
  PackedWeights balanced = quantize_plain(plain);
  balanced.input_centers = SharedArray<float>(std::move(centers));
  balanced.input_scales = SharedArray<float>(std::move(scales));
  return balanced;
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
  part.input_centers = weights.input_centers;
  part.input_scales = weights.input_scales;
  return part;
}

void unpack_output(const PackedWeights& weights, int output, float* row) {
  for (int i = 0; i < weights.inputs; ++i) {
    row[i] = weights.quantized()
                 ? weights.scales[output] * weights.levels[level_index(weights, output, i)]
                 : weights.values[value_index(weights, output, i)];
  }
  double bias = weights.bias[output];
  if (weights.balanced()) {
    hadamard_transform(row, weights.inputs);
    for (int i = 0; i < weights.inputs; ++i) {
      row[i] *= weights.input_scales[i];
      bias -= double{row[i]} * weights.input_centers[i];
    }
  }
  row[weights.inputs] = static_cast<float>(bias);
}

Matrix unpack(const PackedWeights& weights) {
  Matrix plain(weights.outputs, weights.inputs + 1);
  for (int o = 0; o < weights.outputs; ++o) unpack_output(weights, o, plain.row(o));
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
  ColumnMoments columns;
  columns.add(table.view());
  std::vector<float> centers = columns.means(), col_scales = columns.deviations();
  std::vector<float> row_scales, row(table.cols);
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
