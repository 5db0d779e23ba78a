#include "rnnlm/training/embedding_trainer.h"

namespace buna {
namespace {

// With momentum, the changes go to the velocity, which then moves the table.
Optimizer make_optimizer(Device& device, View table, View velocity,
                         EmbeddingTrainerOptions options) {
  TrainedParameter parameter{kEmbeddingParameter, velocity.empty() ? table : velocity, {}, true};
  parameter.fixed_columns = options.fixed_columns;
  parameter.rate_factor = 1 - options.momentum;
  options.max_change *= 1 - options.momentum;
  return {device, {parameter}, options};
}

}  // namespace

EmbeddingTrainer::EmbeddingTrainer(Device& device, Embedding& embedding,
                                   const EmbeddingTrainerOptions& options)
    : device_(device),
      embedding_(embedding),
      options_(options),
      workspace_(device),
      feature_gradient_(device),
      velocity_(device, options.momentum != 0 ? embedding.table().rows : 0, embedding.table().cols),
      optimizer_(make_optimizer(device, embedding.table(), velocity_.view(), options)) {
  if (options.natural_gradient) {
    preconditioner_ =
        std::make_unique<Preconditioner>(device, embedding.table().cols, options.preconditioner);
  }
}

void EmbeddingTrainer::update(const DeviceMinibatch& batch, View word_gradient, Stitch stitch) {
  if (!optimizer_.trains(0)) return;
  const View table = embedding_.table();
  View gradient = word_gradient.row_range(0, word_gradient.rows - batch.padding_words);
  const int32_t* rows = batch.active_words.data();
  if (embedding_.has_features()) {
    const SparseView words_of_features = batch.words_of_features.view();
    gradient = feature_gradient_.resize(words_of_features.rows, table.cols);
    device_.run(SparseProduct{words_of_features, word_gradient, gradient});
    rows = batch.active_features.data();
  }
  update_rows(gradient, rows, stitch);
}

void EmbeddingTrainer::update_rows(View gradient, const int32_t* rows, Stitch stitch) {
  const View table = embedding_.table();
  const float l2 =
      2 * options_.l2_regularize * stitch_scales(stitch, options_.backstitch_scale).decay;
  if (l2 != 0) device_.combine(table, rows, -l2, 1, gradient);
  if (preconditioner_) {
    device_.fill(gradient.col_range(0, options_.fixed_columns), 0);
    preconditioner_->apply(spliced_.assign(gradient), Preconditioner::Side::kColumns, gradient,
                           stitch == Stitch::kBack, workspace_);
  }
  optimizer_.set_gradient(0, gradient, rows);
  optimizer_.update(stitch);

  const View velocity = velocity_.view();
  if (velocity.empty()) return;
  device_.combine(velocity, nullptr, 1, 1, table);
  device_.combine(velocity, nullptr, options_.momentum, 0, velocity);
}

TrainingState EmbeddingTrainer::state() const {
  TrainingState state;
  state.add("learner/", optimizer_.state());
  state.add("embedding", embedding_.table());
  state.add("learner/embedding/velocity", velocity_.view());
  if (preconditioner_) state.add("natural_gradient/embedding/", preconditioner_->state());
  return state;
}

}  // namespace buna
