#pragma once

#include <optional>
#include <vector>

#include "learn/backstitch.h"
#include "learn/learner.h"
#include "learn/natural_gradient.h"
#include "rnnlm/embedding.h"
#include "rnnlm/minibatch.h"

namespace buna {

struct EmbeddingTrainerOptions {
  LearnerOptions learner{LearnerKind::kSgd, 0.01F};
  float l2_regularize = 0;  // joins the gradient, before natural gradient
  float weight_decay = 0;   // the learner's
  bool natural_gradient = true;
  PreconditionerOptions preconditioner{80, 4, 4, 0, 10};
  float max_gradient_norm = 0;  // 0 is no limit
  float max_change = 1;         // 0 is no limit
  float momentum = 0;           // of the change, after max-change; it moves every row in every step
  float backstitch_scale = 0;
  int fixed_columns = 0;  // this many leading columns are not trained
};

// Carries the derivative of the active words' embeddings through the word features, if there are
// any, and updates the rows of the table that the minibatch names.
class EmbeddingTrainer {
 public:
  EmbeddingTrainer(Device& device, Embedding& embedding, const EmbeddingTrainerOptions& options);

  // Comes before the forward pass, which natural gradient's update then overlaps.
  void begin_pass() {
    if (preconditioner_) preconditioner_->start_update();
  }
  // Uses up `word_gradient`.
  void update(const DeviceMinibatch& batch, View word_gradient, const StepState* step,
              Stitch stitch);

  // Waits for the device.
  ChangeLimiter::Counts counts() const;
  // All that training changes, the table included, unless natural gradient is on.
  std::vector<View> state() const;

 private:
  void apply(View change, const int32_t* rows, float scale);

  Device& device_;
  Embedding& embedding_;
  EmbeddingTrainerOptions options_;
  std::optional<Preconditioner> preconditioner_;
  Preconditioner::Workspace workspace_;
  Spliced spliced_;
  Learner learner_;
  ChangeLimiter clipper_, limiter_;
  DeviceMatrix feature_gradient_, velocity_;
};

}  // namespace buna
