// Trainable parameters on a device, as the learners see them.
#pragma once

#include <deque>
#include <vector>

#include "matrix/device_array.h"
#include "nnet/network_spec.h"
#include "nnet/spliced.h"

namespace buna {

// One trainable component.
struct ParameterGroup {
  enum class Kind {
    kAffine,      // the gradient is output_gradient' * input
    kPerElement,  // it is the column sums of output_gradient * input, element by element
    kPeepholes    // three of those as rows, given without their factors
  };

  Kind kind;
  const ComponentSpec* settings;  // without its values
  View values;
  View gradient;  // empty unless the network trains
  // kAffine: the widths of the input's pieces. A further column is the bias.
  std::vector<int> input_dims;
};

// Told of each gradient as soon as it is complete, while its factors still exist.
class GradientObserver {
 public:
  virtual ~GradientObserver() = default;
  virtual void gradient_ready(int group, const Spliced& input, ConstView output_gradient) = 0;
};

// The sums of units' slopes that self-repair goes by: one row, whose last element is the count.
struct SlopeStatistics {
  static constexpr int kNoGroup = -1;
  View totals;  // over earlier minibatches; the trainer adds `latest`, scaled as it scales updates
  View latest;
  int group = kNoGroup;  // whose max-change scales them too
};

// Owns the parameters of a network. Groups are numbered in the order of NetworkSpec::components().
class Parameters {
 public:
  // Groups that lie one above the other in memory, so that one product serves them all.
  struct Stack {
    View values, gradient;
    int first_group = 0;
    int group_count = 0;
  };

  Parameters(Device& device, bool trainable) : device_(device), trainable_(trainable) {}

  // Moves the components' values to the device. The components must outlive this object.
  Stack add(Span<ComponentSpec> components, ParameterGroup::Kind kind,
            const std::vector<int>& input_dims = {});
  SlopeStatistics add_statistics(int units, int group);

  bool trainable() const { return trainable_; }
  const std::vector<ParameterGroup>& groups() const { return groups_; }
  const std::vector<SlopeStatistics>& statistics() const { return statistics_; }

 private:
  View allocate(int rows, int cols) { return memory_.emplace_back(device_, rows, cols).view(); }

  Device& device_;
  bool trainable_;
  std::deque<DeviceMatrix> memory_;
  std::vector<ParameterGroup> groups_;
  std::vector<SlopeStatistics> statistics_;
};

}  // namespace buna
