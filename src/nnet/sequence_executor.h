#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "nnet/sequence_layer.h"

namespace buna {

// Runs a Network on whole sequences, to train or evaluate it:
//
//   write the input to executor.begin(pass)
//   ConstView output = executor.forward();
//   write the output's derivative to executor.output_gradient()
//   ConstView input_gradient = executor.backward(observer);
class SequenceExecutor {
 public:
  // Self-repair needs an optimizer that keeps Parameters::slopes().
  SequenceExecutor(Device& device, Network network, Purpose purpose, bool self_repair = true);
  SequenceExecutor(const SequenceExecutor&) = delete;
  SequenceExecutor& operator=(const SequenceExecutor&) = delete;

  Device& device() const { return device_; }
  int input_dim() const { return network_.input_dim; }
  int output_dim() const { return output_->dim(); }
  const Parameters& parameters() const { return parameters_; }
  // With the present values of the tensors.
  Network download() const;
  // Puts those values in `network`, which has the same tensors in the same order.
  void download_values(Network& network) const;

  View begin(const ForwardPass& pass);
  ConstView forward();
  View output_gradient() { return output_->make_gradient(); }
  // Sets every group's gradient. `observer` may be null.
  ConstView backward(GradientObserver* observer);

 private:
  void add_layer(Layer& layer);

  Device& device_;
  Network network_;  // without its values
  Layer output_layer_;
  Purpose purpose_;
  Parameters parameters_;
  std::deque<Sequence> values_;  // the input, then each layer's
  Sequence* output_ = nullptr;
  std::vector<std::unique_ptr<SequenceLayer>> layers_;
  ForwardPass pass_;
};

}  // namespace buna
