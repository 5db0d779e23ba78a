#pragma once

#include "learn/network_optimizer.h"
#include "rnnlm/training/core_computation.h"

namespace buna {

struct CoreTrainerOptions {
  ObjectiveOptions objective;
  NetworkOptimizerOptions optimizer;
};

// Updates the network, and leaves the embedding's derivative to the embedding trainer.
class CoreTrainer {
 public:
  CoreTrainer(Network& network, const CoreTrainerOptions& options)
      : computation_(network, options.objective),
        optimizer_(network.device(), network.parameters(), options.optimizer) {}

  // The arguments are those of CoreComputation::differentiate().
  void update(const DeviceMinibatch& batch, ConstView words, const StepState* step,
              ObjectiveSums* sums, View word_gradient, Stitch stitch) {
    computation_.differentiate(batch, words, step, sums, optimizer_.begin_pass(stitch),
                               word_gradient);
    optimizer_.update(batch.shape.sequences, stitch);
  }

  CoreComputation& computation() { return computation_; }
  NetworkOptimizer& optimizer() { return optimizer_; }
  const NetworkOptimizer& optimizer() const { return optimizer_; }

 private:
  CoreComputation computation_;
  NetworkOptimizer optimizer_;
};

}  // namespace buna
