#include "rnnlm/training/core_computation.h"

namespace buna {

CoreComputation::CoreComputation(SequenceExecutor& network, const ObjectiveOptions& objective)
    : device_(network.device()),
      network_(network),
      objective_(objective),
      candidates_(device_),
      candidate_gradient_(device_) {}

OutputLayer CoreComputation::forward(const DeviceMinibatch& batch, ConstView words,
                                     const ForwardPass& pass, ObjectiveSums* sums) {
  device_.combine(words, batch.inputs.data(), 1, 0, network_.begin(pass));
  OutputLayer op;
  op.objective = objective_.kind;
  op.outputs = network_.forward();
  if (batch.sampled()) {
    const View rows = candidates_.resize(static_cast<int>(batch.candidates.size()), words.cols);
    device_.combine(words, batch.candidates.data(), 1, 0, rows);
    op.words = rows;
  } else {
    op.words = words.row_range(1, words.rows - 1);
  }
  op.groups = batch.groups;
  op.targets = batch.targets.data();
  op.weights = batch.weights.data();
  op.inverse_probs = batch.inverse_probs.data();
  op.den_term_limit = objective_.den_term_limit;
  op.log_z_penalty = objective_.log_z_penalty;
  op.sums = sums;
  return op;
}

void CoreComputation::evaluate(const DeviceMinibatch& batch, ConstView words, const StepState* step,
                               ObjectiveSums* sums, bool batch_statistics) {
  device_.run(forward(batch, words, {batch.shape, false, step, batch_statistics}, sums));
}

void CoreComputation::differentiate(const DeviceMinibatch& batch, ConstView words,
                                    const StepState* step, ObjectiveSums* sums,
                                    GradientObserver* observer, View word_gradient) {
  OutputLayer op = forward(batch, words, {batch.shape, false, step}, sums);
  op.output_gradient = network_.output_gradient();
  if (!word_gradient.empty()) {
    op.word_gradient = batch.sampled() ? candidate_gradient_.resize(op.words.rows, words.cols)
                                       : word_gradient.row_range(1, op.words.rows);
    op.positions_of_targets = batch.positions_of_targets.view();
  }
  device_.run(op);
  const ConstView input_gradient = network_.backward(observer);
  if (word_gradient.empty()) return;

  if (batch.sampled()) {
    device_.run(SparseProduct{batch.candidates_of_words.view(), op.word_gradient, word_gradient});
  } else {
    device_.fill(word_gradient.row_range(0, 1), 0);
  }
  device_.run(SparseProduct{batch.positions_of_inputs.view(), input_gradient, word_gradient, 1});
}

}  // namespace buna
