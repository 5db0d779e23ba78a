// A network's tensors on a device, as the layers and the learners see them.
#pragma once

#include <deque>
#include <vector>

#include "matrix/device_array.h"
#include "nnet/network.h"
#include "nnet/spliced.h"

namespace buna {

// One tensor.
struct ParameterGroup {
  TensorForm form;
  const Tensor* settings;  // without its values
  View values;
  View gradient;  // empty unless it is trained
  // Of weights: the widths of the input's pieces. A further column is the bias.
  std::vector<int> input_dims;
};

// Told of each gradient as soon as it is complete, while its factors still exist.
class GradientObserver {
 public:
  virtual ~GradientObserver() = default;
  virtual void gradient_ready(int /*group*/, const Spliced& /*input*/, ConstView /*gradient*/) {}
};

// The sums of units' slopes that self-repair goes by: one row, whose last element is the count.
struct SlopeStatistics {
  static constexpr int kNoGroup = -1;
  View totals;  // over earlier minibatches; the trainer adds `latest`, scaled as it scales updates
  View latest;
  int group = kNoGroup;  // whose max-change scales them too
};

// Owns their memory. Groups are numbered in the order of Network::parameters().
class Parameters {
 public:
  // The tensors of one form. They lie one above the other, so that one product serves them all.
  struct Stack {
    TensorForm form;
    View values, gradient;
    int first_group = 0;
  };

  Parameters(Device& device, bool trainable, bool self_repair)
      : device_(device), trainable_(trainable), repairs_(trainable && self_repair) {}

  // Moves the tensors' values to the device. The tensors must outlive this object. `input_dims` are
  // those of the parts of the layer's input.
  Stack add(Span<Tensor> tensors, const TensorForm& form, std::vector<int> input_dims);
  SlopeStatistics add_slopes(int units, int group);

  bool trainable() const { return trainable_; }
  bool repairs() const { return repairs_; }
  const std::vector<ParameterGroup>& groups() const { return groups_; }
  // The tensors that are not trained, but that a forward pass of training changes.
  const std::vector<ParameterGroup>& statistics() const { return statistics_; }
  const std::vector<SlopeStatistics>& slopes() const { return slopes_; }

 private:
  View allocate(int rows, int cols) { return memory_.emplace_back(device_, rows, cols).view(); }

  Device& device_;
  bool trainable_, repairs_;
  std::deque<DeviceMatrix> memory_;
  std::vector<ParameterGroup> groups_, statistics_;
  std::vector<SlopeStatistics> slopes_;
};

}  // namespace buna
