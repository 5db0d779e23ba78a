#pragma once

#include "nnet/sequence_executor.h"
#include "rnnlm/training/minibatch.h"

namespace buna {

struct ObjectiveOptions {
  Objective kind = Objective::kLinearized;
  float den_term_limit = -10;  // kLinearized; 0 is off
  float log_z_penalty = 0;     // kSoftmax
};

// Takes a minibatch through the network and the tied output layer. `words` holds the embeddings of
// the minibatch's active words. `step` and `sums` are in device memory; `sums` is added to, and may
// be null.
class CoreComputation {
 public:
  CoreComputation(SequenceExecutor& network, const ObjectiveOptions& objective);

  // Dropout is on if there is a `step`. See ForwardPass for the last.
  void evaluate(const DeviceMinibatch& batch, ConstView words, const StepState* step,
                ObjectiveSums* sums, bool batch_statistics = false);

  // Also sets the network's gradients and, unless it is empty, `word_gradient`, the derivative of
  // `words`.
  void differentiate(const DeviceMinibatch& batch, ConstView words, const StepState* step,
                     ObjectiveSums* sums, GradientObserver* observer, View word_gradient);

 private:
  OutputLayer forward(const DeviceMinibatch& batch, ConstView words, const ForwardPass& pass,
                      ObjectiveSums* sums);

  Device& device_;
  SequenceExecutor& network_;
  ObjectiveOptions objective_;
  DeviceMatrix candidates_, candidate_gradient_;
};

}  // namespace buna
