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
  CoreTrainer(SequenceExecutor& network, const CoreTrainerOptions& options)
      : computation_(network, options.objective),
        optimizer_(network.device(), network.parameters(), options.optimizer) {}

  // Sets the gradients; see CoreComputation::differentiate(). Natural gradient sees each as it is
  // finished, unless an `observer` takes its place.
  void differentiate(const DeviceMinibatch& batch, ConstView words, const StepState* step,
                     ObjectiveSums* sums, View word_gradient, Stitch stitch,
                     GradientObserver* observer) {
    GradientObserver* natural = optimizer_.begin_pass(stitch);
    computation_.differentiate(batch, words, step, sums, observer ? observer : natural,
                               word_gradient);
  }
  // The gradients are sums over so many sequences.
  void update(int sequences, Stitch stitch) { optimizer_.update(sequences, stitch); }

  NetworkOptimizer& optimizer() { return optimizer_; }
  const NetworkOptimizer& optimizer() const { return optimizer_; }

 private:
  CoreComputation computation_;
  NetworkOptimizer optimizer_;
};

}  // namespace buna
