#pragma once

#include <memory>
#include <vector>

#include "learn/natural_gradient.h"
#include "learn/optimizer.h"
#include "nnet/parameters.h"

namespace buna {

// The defaults are Kaldi's. With a rate of 0, each component has the rate that the model gives it.
// Otherwise the rate is multiplied by the component's factor.
struct NetworkOptimizerOptions : OptimizerOptions {
  NetworkOptimizerOptions() {
    max_change = 2;
    guard = true;
  }

  bool natural_gradient = true;  // for the components that have it
  bool component_max_change = true;
  // A component's L2 penalty is 2 * l2_factor * sequences * (its own L2 constant).
  float l2_factor = 1;
};

// An Optimizer for a network's components, with natural gradient and self-repair's statistics.
class NetworkOptimizer {
 public:
  NetworkOptimizer(Device& device, const Parameters& parameters,
                   const NetworkOptimizerOptions& options);

  // As Optimizer's.
  void work_with(const OptimizerPeers& peers) { optimizer_.work_with(peers); }
  void begin_update(const UpdateTime& time) { optimizer_.begin_update(time); }
  void catch_up() { optimizer_.catch_up(); }
  ChangeLimiter::Counts counts() const { return optimizer_.counts(); }
  int64_t clipped_steps() const { return optimizer_.clipped_steps(); }

  // Comes before the forward pass, which natural gradient's updates then overlap. Returns what the
  // backward pass must tell of its gradients, or null.
  GradientObserver* begin_pass(Stitch stitch);
  void update(int sequences, Stitch stitch);
  NaturalGradient* natural_gradient() { return natural_gradient_.get(); }  // or null

  // All that training changes, parameters included. Valid until the next pass.
  TrainingState state() const;

 private:
  void update_statistics();

  Device& device_;
  const Parameters& parameters_;
  float statistics_momentum_;
  std::unique_ptr<NaturalGradient> natural_gradient_;
  Optimizer optimizer_;
  std::vector<DeviceMatrix> pending_statistics_;
};

}  // namespace buna
