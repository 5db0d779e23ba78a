#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nnet/parameters.h"

namespace buna {

// Nudges units whose mean slope is outside [lower, upper]. Unset thresholds have the defaults of
// the nonlinearity: 0.05 and 0.95 for ReLU, 0.05 for sigmoid, 0.2 for tanh.
struct SelfRepairSpec {
  float scale = 0;
  std::optional<float> lower_threshold, upper_threshold;

  void add_fields(const std::string& prefix, OptionFields& all) const {
    all.insert(
        all.end(),
        {{prefix + "self-repair-scale", &scale, 0, 1},
         {prefix + "self-repair-lower-threshold", &lower_threshold, -OptionField::kLargest},
         {prefix + "self-repair-upper-threshold", &upper_threshold, -OptionField::kLargest}});
  }
};

// Watches the mean slopes of one or more rows of units, and makes the terms that push those that
// are dead or saturated back into range.
class SelfRepairer {
 public:
  struct Row {
    Nonlinearity nonlinearity;
    SelfRepairSpec settings;
  };

  // Does nothing unless the parameters are to be repaired and some row has a scale. With a `group`,
  // the units are those of a fast LSTM, which are all repaired until there are statistics.
  SelfRepairer(Device& device, Parameters& parameters, std::vector<Row> rows, int units, int group);

  // Records this minibatch's slopes for one row. `sums` lacks only its destination.
  void observe(int row, ColumnSums sums);

  // A row of terms for each row of units, from earlier minibatches; empty if there is no repair.
  // With `coin`, they are doubled in half of the steps and zero in the others.
  ConstView terms(const StepState* coin, uint64_t seed);

 private:
  Device& device_;
  std::vector<Row> rows_;
  SlopeStatistics statistics_;
  DeviceMatrix terms_;
};

}  // namespace buna
