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
  bool self_repair = true;       // for the layers that ask for it
};

class Trainer;

// Where a step meets other processes. This class itself is for a process that works alone.
class StepPartners {
 public:
  virtual ~StepPartners() = default;

  // The one that this process updates with; null if the embedding is fixed.
  virtual EmbeddingTrainer* embedding_trainer(Trainer& trainer);
  // The embeddings of the active words.
  virtual ConstView look_up(Trainer& trainer, const DeviceMinibatch& batch);
  // Takes the place of natural gradient in the backward pass, or is null.
  virtual GradientObserver* observer() { return nullptr; }
  // Comes between the backward pass and the update. Returns the gradient to update the embedding
  // with, or nothing if there is to be no update.
  virtual std::optional<View> share(const DeviceMinibatch& /*batch*/, View word_gradient) {
    return word_gradient;
  }
};

// A language model on a device, with its two trainers.
class Trainer {
 public:
  Trainer(Device& device, Network network, const EmbeddingSpec& embedding,
          const TrainerOptions& options);

  // Learns from minibatch `number`, counted from 1, and adds its objective to `sums` on the device.
  // Once it has seen two minibatches as large, it allocates nothing; and it never waits for the
  // device. `epochs` are those done, for the learners' schedules.
  void train(const Minibatch& batch, int64_t number, const StepState& step, ObjectiveSums* sums,
             double epochs = 0, StepPartners* partners = nullptr);
  // The update alone, from gradients that others summed over so many minibatches and sequences:
  // the network's in their places, and that of the table's `rows`.
  void apply_gradients(int64_t number, const StepState& step, double epochs, int minibatches,
                       int sequences, View row_gradient, const int32_t* rows);
  // Before the model is evaluated; see Optimizer::catch_up().
  void catch_up();

  SequenceExecutor& network() { return network_; }
  Embedding& embedding() { return embedding_; }
  const TrainerOptions& options() const { return options_; }
  bool trains_embedding() const { return embedding_trainer_.has_value(); }

  CoreTrainer& core_trainer() { return core_trainer_; }
  EmbeddingTrainer* embedding_trainer() {
    return embedding_trainer_ ? &*embedding_trainer_ : nullptr;
  }

  // These wait for the device.
  int64_t skipped_updates() const;  // because they were not finite
  int64_t clipped_steps() const { return core_trainer_.optimizer().clipped_steps(); }
  void log_max_change_statistics() const;

  // All that training changes. Valid until the next minibatch.
  TrainingState state() const;

 private:
  void begin_update(EmbeddingTrainer* embedding_trainer, int64_t number, const StepState& step,
                    double epochs, int minibatches);
  void pass(Stitch stitch, ObjectiveSums* sums, StepPartners& partners);

  TrainerOptions options_;
  SequenceExecutor network_;
  Embedding embedding_;
  CoreTrainer core_trainer_;
  std::optional<EmbeddingTrainer> embedding_trainer_;
  StepPartners alone_;
  DeviceMinibatch batch_;
  DeviceArray<StepState> step_;
  DeviceMatrix word_gradient_;
  int64_t passes_ = 0;
};

}  // namespace buna
