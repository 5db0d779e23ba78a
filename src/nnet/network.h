#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "nnet/layer.h"
#include "nnet/network_spec.h"

namespace buna {

// A NetworkSpec at work on a device:
//
//   write the input to network.begin(pass)
//   ConstView output = network.forward();
//   write the output's derivative to network.output_gradient()
//   ConstView input_gradient = network.backward(observer);
class Network {
 public:
  enum class Purpose {
    kScoring,
    kTraining,
    kTrainingWithFixedInput  // backward() leaves the input's derivative out
  };

  Network(Device& device, NetworkSpec spec, Purpose purpose);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  Device& device() const { return device_; }
  int input_dim() const { return spec_.input_dim; }
  int output_dim() const { return output_->dim(); }
  const Parameters& parameters() const { return parameters_; }
  // With the present values of the parameters.
  NetworkSpec download() const;
  // Puts those values in `spec`, which has the same components in the same order.
  void download_values(NetworkSpec& spec) const;

  View begin(const ForwardPass& pass);
  ConstView forward();
  View output_gradient() { return output_->make_gradient(); }
  // Sets every group's gradient. `observer` may be null.
  ConstView backward(GradientObserver* observer);

 private:
  template <typename Spec>
  void add_layer(const InputSpec& input, Spec& spec, int dim);

  Device& device_;
  NetworkSpec spec_;  // without its values
  FeedForwardSpec output_spec_;
  Purpose purpose_;
  Parameters parameters_;
  std::deque<Sequence> values_;  // the input, then each layer's
  Sequence* output_ = nullptr;
  std::vector<std::unique_ptr<Layer>> layers_;
  ForwardPass pass_;
};

}  // namespace buna
