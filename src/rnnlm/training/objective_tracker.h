#pragma once

#include <cstdint>

#include "matrix/device_array.h"

namespace buna {

// Sums of the objective that stay on the device until they are asked for.
class ObjectiveAccumulator {
 public:
  explicit ObjectiveAccumulator(Device& device) : sums_(device, 1) {}

  ObjectiveSums* on_device() const { return sums_.data(); }
  // These wait for the device. The second starts again from zero.
  ObjectiveSums peek() const { return sums_.download().front(); }
  ObjectiveSums take();

 private:
  DeviceArray<ObjectiveSums> sums_;
};

// Kaldi's objective per unit of weight.
double linearized_objective(const ObjectiveSums& sums);
// The log-probability per unit of weight: exact, or an estimate if the words were sampled.
double log_probability(const ObjectiveSums& sums);

// Logs Kaldi's objective in the lines that its scripts parse.
class ObjectiveTracker {
 public:
  // Logs a line for every `print_interval` minibatches, and waits for the device only then.
  ObjectiveTracker(Device& device, int64_t print_interval);

  // Where a minibatch adds its objective.
  ObjectiveSums* on_device() const { return accumulator_.on_device(); }
  // The interval so far. Waits for the device.
  ObjectiveSums peek() const { return accumulator_.peek(); }
  // Throws Error at the end of an interval whose objective is not finite.
  void end_minibatch();
  // Logs the rest, and the overall line.
  void finish();

  int64_t minibatches() const { return minibatches_; }
  // Of the intervals that have ended.
  const ObjectiveSums& total() const { return total_; }
  const ObjectiveSums& latest_interval() const { return latest_; }

 private:
  void end_interval();

  ObjectiveAccumulator accumulator_;
  int64_t print_interval_;
  int64_t minibatches_ = 0, interval_start_ = 0;
  ObjectiveSums total_, latest_;
};

}  // namespace buna
