#pragma once

#include <vector>

#include "nnet/parameters.h"

namespace buna {

// Watches the mean slopes of one or more rows of units, and makes the terms that push those that
// are dead or saturated back into range.
class SelfRepairer {
 public:
  struct Row {
    Nonlinearity nonlinearity;
    SelfRepairSpec settings;
  };

  // Does nothing unless the parameters train and some row has a scale. With a `group`, the units
  // are those of a fast LSTM, which are all repaired until there are statistics.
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
