#include "rnnlm/embedding_trainer.h"

#include <cmath>

namespace buna {

EmbeddingTrainer::EmbeddingTrainer(Device& device, Embedding& embedding,
                                   const EmbeddingTrainerOptions& options)
    : device_(device),
      embedding_(embedding),
      options_(options),
      workspace_(device),
      learner_(device, options.learner, embedding.table().rows, embedding.table().cols),
      clipper_(device, {0}, options.max_gradient_norm),
      limiter_(device, {0}, options.max_change),
      feature_gradient_(device),
      velocity_(device) {
  const View table = embedding.table();
  if (options.natural_gradient) preconditioner_.emplace(device, table.cols, options.preconditioner);
  if (options.momentum != 0) velocity_.resize(table.rows, table.cols);
}

void EmbeddingTrainer::update(const DeviceMinibatch& batch, View word_gradient,
                              const StepState* step, Stitch stitch) {
  const View table = embedding_.table();
  const StitchScales scales = stitch_scales(stitch, options_.backstitch_scale);
  View gradient = word_gradient.row_range(0, word_gradient.rows - batch.padding_words);
  const int32_t* rows = batch.active_words.data();
  if (embedding_.has_features()) {
    const SparseView words_of_features = batch.words_of_features.view();
    gradient = feature_gradient_.resize(words_of_features.rows, table.cols);
    device_.sparse_product({words_of_features, word_gradient, gradient});
    rows = batch.active_features.data();
  }

  const float l2 = 2 * options_.l2_regularize * scales.decay;
  if (l2 != 0) device_.combine(table, rows, -l2, 1, gradient);
  device_.fill(gradient.col_range(0, options_.fixed_columns), 0);
  if (preconditioner_) {
    preconditioner_->apply(spliced_.assign(gradient), Preconditioner::Side::kColumns, gradient,
                           stitch == Stitch::kBack, workspace_);
  }
  const float* gradient_scale = nullptr;
  if (options_.max_gradient_norm > 0) {
    clipper_.measure(0, gradient);
    clipper_.find_factors();
    gradient_scale = clipper_.factor(0);
  }
  const View change = learner_.propose(
      {gradient, table, step, options_.weight_decay * scales.decay, gradient_scale, rows});
  device_.fill(change.col_range(0, options_.fixed_columns), 0);
  apply(change, rows, scales.change * (1 - options_.momentum));
}

// Unlike the network's, this limit applies before the change is scaled.
void EmbeddingTrainer::apply(View change, const int32_t* rows, float scale) {
  limiter_.measure(0, change);
  limiter_.find_factors(scale, std::abs(scale));
  const View velocity = velocity_.view();
  if (velocity.empty()) {
    return device_.apply_change(change, limiter_.factor(0), rows, embedding_.table());
  }
  device_.apply_change(change, limiter_.factor(0), rows, velocity);
  device_.combine(velocity, nullptr, 1, 1, embedding_.table());
  device_.combine(velocity, nullptr, options_.momentum, 0, velocity);
}

ChangeLimiter::Counts EmbeddingTrainer::counts() const {
  ChangeLimiter::Counts counts = limiter_.counts();
  counts.not_finite += clipper_.counts().not_finite;
  return counts;
}

std::vector<View> EmbeddingTrainer::state() const {
  std::vector<View> state = learner_.state();
  state.push_back(embedding_.table());
  state.push_back(velocity_.view());
  return state;
}

}  // namespace buna
