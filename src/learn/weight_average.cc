#include "learn/weight_average.h"

#include <algorithm>
#include <utility>

namespace buna {

WeightAverage::WeightAverage(Device& device, TrainingState parameters)
    : device_(device), parameters_(std::move(parameters)), block_(device) {
  for (const View& values : parameters_.views)
    means_.emplace_back(device, values.rows, values.cols);
}

void WeightAverage::add(int64_t count) {
  const float share = 1.F / static_cast<float>(count);
  for (size_t i = 0; i < means_.size(); ++i) {
    device_.combine(parameters_.views[i], nullptr, share, 1 - share, means_[i].view());
  }
}

void WeightAverage::exchange() {
  constexpr int kBlockRows = 4096;
  for (size_t i = 0; i < means_.size(); ++i) {
    for (int first = 0; first < parameters_.views[i].rows; first += kBlockRows) {
      const int rows = std::min(kBlockRows, parameters_.views[i].rows - first);
      const View values = parameters_.views[i].row_range(first, rows);
      const View mean = means_[i].view().row_range(first, rows);
      device_.copy(values, block_.resize(rows, values.cols));
      device_.copy(mean, values);
      device_.copy(block_.view(), mean);
    }
  }
}

TrainingState WeightAverage::state() const {
  TrainingState state;
  for (size_t i = 0; i < means_.size(); ++i) state.add(parameters_.names[i], means_[i].view());
  return state;
}

}  // namespace buna
