// Takes a classifier through epochs of minibatches.
#pragma once

#include <deque>
#include <functional>

#include "classify/evaluation.h"
#include "learn/options/learner_flags.h"
#include "parallel/gradient_exchange.h"

namespace buna {

struct ClassifierTrainerOptions {
  int32_t epochs = 10;
  int32_t minibatch_size = 128;  // over all ranks; 0 is all the data
  bool shuffle = true;
  std::optional<int32_t> sort_window;
  bool anneal = false;
  int32_t top_k = 1;
  uint64_t seed = 0;
  LearnerFlags learner;

  ClassifierTrainerOptions() { learner.all.learner = "adam"; }
  void add_to(Options& options);
  void check() const;
};

// With several ranks, each takes a share of every minibatch, and all make the same update.
class ClassifierTrainer {
 public:
  // Is told what share of the epoch is done. All ranks must answer alike; false ends the epoch.
  using Observer = std::function<bool(double fraction)>;

  ClassifierTrainer(Classifier& classifier, const Selection& data,
                    const ClassifierTrainerOptions& options, Ranks& ranks);

  // Returns the means over the minibatches, as each was before its update. `epoch` chooses the
  // order and the noise. Throws Error if the loss is not finite.
  Evaluation train_epoch(int epoch, const Observer& observer);
  // Whether the rate's schedule has reached 0.
  bool ended() const { return ended_; }

 private:
  Selection order_for(uint64_t seed) const;
  void step(const Minibatches::Minibatch& minibatch);
  void find_gradients(const Minibatches::Minibatch& minibatch, LossSums* sums);
  void exchange_gradients(bool has_own);
  void average_states();
  Evaluation checked_means();

  Classifier& classifier_;
  Device& device_;
  const Selection& data_;
  const ClassifierTrainerOptions& options_;
  int minibatch_size_;
  Ranks& ranks_;
  Optimizer optimizer_;
  std::deque<GradientExchange> exchanges_;  // one, and one more for each table
  UpdateTime time_;
  bool ended_ = false;
  DeviceArray<StepState> step_;
  DeviceArray<LossSums> sums_, unused_sums_;
};

}  // namespace buna
