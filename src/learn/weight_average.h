#pragma once

#include <cstdint>
#include <vector>

#include "learn/training_state.h"
#include "matrix/device_array.h"

namespace buna {

// The running mean of parameters over the moments at which add() is called.
class WeightAverage {
 public:
  WeightAverage(Device& device, TrainingState parameters);

  // `count` includes this call; 1 starts a new mean.
  void add(int64_t count);
  // Exchanges the parameters with their means, so a second call undoes the first exactly.
  void exchange();

  TrainingState state() const;

 private:
  Device& device_;
  TrainingState parameters_;
  std::vector<DeviceMatrix> means_;
  DeviceMatrix block_;
};

}  // namespace buna
