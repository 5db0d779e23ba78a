#pragma once

#include <memory>
#include <vector>

#include "learn/optimizer.h"
#include "learn/preconditioner.h"
#include "rnnlm/embedding.h"
#include "rnnlm/training/minibatch.h"

namespace buna {

// What groups of parameters know the table by.
constexpr const char* kEmbeddingParameter = "embedding";

// The defaults are Kaldi's.
struct EmbeddingTrainerOptions : OptimizerOptions {
  EmbeddingTrainerOptions() {
    learner.rate = 0.01;
    max_change = 1;
    guard = true;
  }

  float l2_regularize = 0;  // joins the gradient, before natural gradient
  bool natural_gradient = true;
  PreconditionerOptions preconditioner{80, 4, 4, 0, 10};
  // Of the change, after max-change; it moves every row in every step. Only for plain SGD.
  float momentum = 0;
  int fixed_columns = 0;  // this many leading columns are not trained
};

// Carries the derivative of the active words' embeddings through the word features, if there are
// any, and updates the rows of the table that the minibatch names.
class EmbeddingTrainer {
 public:
  EmbeddingTrainer(Device& device, Embedding& embedding, const EmbeddingTrainerOptions& options);

  // As Optimizer's.
  void work_with(const OptimizerPeers& peers) { optimizer_.work_with(peers); }
  void begin_update(const UpdateTime& time) { optimizer_.begin_update(time); }
  void catch_up() { optimizer_.catch_up(); }
  ChangeLimiter::Counts counts() const { return optimizer_.counts(); }

  // Comes before the forward pass, which natural gradient's update then overlaps.
  void begin_pass() {
    if (preconditioner_) preconditioner_->start_update();
  }
  // Uses up `word_gradient`.
  void update(const DeviceMinibatch& batch, View word_gradient, Stitch stitch);
  // The same from the gradient of the table's rows; see Optimizer::set_gradient().
  void update_rows(View gradient, const int32_t* rows, Stitch stitch);

  // All that training changes, the table included. Valid until the next pass.
  TrainingState state() const;

 private:
  Device& device_;
  Embedding& embedding_;
  EmbeddingTrainerOptions options_;
  std::unique_ptr<Preconditioner> preconditioner_;
  Preconditioner::Workspace workspace_;
  Spliced spliced_;
  DeviceMatrix feature_gradient_, velocity_;
  Optimizer optimizer_;
};

}  // namespace buna
