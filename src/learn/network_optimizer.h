#pragma once

#include <optional>
#include <vector>

#include "learn/backstitch.h"
#include "learn/learner.h"
#include "learn/natural_gradient.h"
#include "nnet/parameters.h"

namespace buna {

struct NetworkOptimizerOptions {
  // With a rate of 0, each component has the rate that the model gives it. Otherwise this rate is
  // multiplied by the component's factor.
  LearnerOptions learner;
  bool natural_gradient = true;  // for the components that have it
  bool component_max_change = true;
  float max_change = 2;  // of all components together; 0 is no limit
  float max_gradient_norm = 0;
  // A component decays at weight_decay + 2 * l2_factor * sequences * (its own L2 constant).
  float l2_factor = 1;
  float weight_decay = 0;
  float backstitch_scale = 0;
};

// Updates a network from its gradients: clipping, each group's learner, then max-change.
class NetworkOptimizer {
 public:
  NetworkOptimizer(Device& device, const Parameters& parameters,
                   const NetworkOptimizerOptions& options);

  // Comes before the forward pass, which natural gradient's updates then overlap. Returns what the
  // backward pass must tell of its gradients, or null.
  GradientObserver* begin_pass(Stitch stitch);
  void update(const StepState* step, int sequences, Stitch stitch);

  // Waits for the device. The groups are the parameters'; steps whose gradient was not finite are
  // counted with those whose change was not.
  ChangeLimiter::Counts counts() const;
  int64_t clipped_steps() const { return clipper_.counts().global; }
  // All that training changes, parameters included, unless natural gradient is on.
  std::vector<View> state() const;

 private:
  void update_statistics();

  Device& device_;
  const Parameters& parameters_;
  NetworkOptimizerOptions options_;
  std::optional<NaturalGradient> natural_gradient_;
  Orthogonalizer orthogonalizer_;
  std::vector<Learner> learners_;
  std::vector<DeviceMatrix> pending_statistics_;
  // Each has one more group, with no parameters, whose factor is the global one.
  ChangeLimiter clipper_, limiter_;
  std::vector<LearnerInput> inputs_;
  std::vector<View> changes_;
};

}  // namespace buna
