#pragma once

#include <optional>
#include <vector>

#include "rnnlm/training/core_trainer.h"
#include "rnnlm/training/embedding_trainer.h"

namespace buna {

struct TrainerOptions {
  CoreTrainerOptions core;
  std::optional<EmbeddingTrainerOptions> embedding;  // without them the embedding is fixed
  int backstitch_interval = 1;
  double minibatch_samples = 1;  // what the learners take a gradient to be a sum over
};

// A language model on a device, with its two trainers.
class Trainer {
 public:
  Trainer(Device& device, NetworkSpec network, const EmbeddingSpec& embedding,
          const TrainerOptions& options);

  // Learns from minibatch `number`, counted from 1, and adds its objective to `sums` on the device.
  // Once it has seen two minibatches as large, it allocates nothing; and it never waits for the
  // device. `epochs` are those done, for the learners' schedules.
  void train(const Minibatch& batch, int64_t number, const StepState& step, ObjectiveSums* sums,
             double epochs = 0);
  // Before the model is evaluated; see Optimizer::catch_up().
  void catch_up();

  Network& network() { return network_; }
  Embedding& embedding() { return embedding_; }
  const TrainerOptions& options() const { return options_; }
  bool trains_embedding() const { return embedding_trainer_.has_value(); }

  // The parts of train(), for steps that several processes take together.
  CoreTrainer& core_trainer() { return core_trainer_; }
  EmbeddingTrainer* embedding_trainer() {
    return embedding_trainer_ ? &*embedding_trainer_ : nullptr;
  }
  // Readies the network's optimizer, and that of `embedding_trainer` unless it is null, for a
  // gradient that is a sum over so many minibatches.
  void begin_update(EmbeddingTrainer* embedding_trainer, int64_t number, const StepState& step,
                    double epochs, int minibatches = 1);
  bool backstitches(int64_t number) const;

  // These wait for the device.
  int64_t skipped_updates() const;  // because they were not finite
  int64_t clipped_steps() const { return core_trainer_.optimizer().clipped_steps(); }
  void log_max_change_statistics() const;

  // All that training changes. Valid until the next minibatch.
  TrainingState state() const;

 private:
  void pass(Stitch stitch, ObjectiveSums* sums);

  TrainerOptions options_;
  Network network_;
  Embedding embedding_;
  CoreTrainer core_trainer_;
  std::optional<EmbeddingTrainer> embedding_trainer_;
  DeviceMinibatch batch_;
  DeviceArray<StepState> step_;
  DeviceMatrix word_gradient_;
  int64_t passes_ = 0;
};

}  // namespace buna
