// The processes that take rnnlm-fit's steps.
//
// Only the leader runs the loop of fit.cc, so every decision is made once: the schedule, the time
// limit, evaluations, checkpoints, rollbacks and stopping. The other ranks follow its orders.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "fit/batch_stream.h"
#include "fit/fit_model.h"
#include "parallel/ranks.h"
#include "rnnlm/training/objective_tracker.h"

namespace buna {

struct FitStep {
  int64_t number = 0;
  StepState state;
  double epochs = 0;        // done
  StreamPosition position;  // of its minibatch
};

// Of some steps.
struct Outcome {
  ObjectiveSums sums;
  double unigram_log_prob = 0;
};

// What a team is made of. All but the stream's options must outlive it.
struct TeamParts {
  Device& device;
  Ranks& ranks;
  const Corpus& corpus;
  FitModel& model;
  StreamOptions stream;
};

// This class itself is a team of one.
class Team {
 public:
  explicit Team(const TeamParts& parts);
  virtual ~Team() = default;

  // This rank's part of each minibatch from `start` on.
  BatchStream stream_from(StreamPosition start) const;

  virtual void train(const StreamedBatch& batch, const FitStep& step);
  // Of the steps that have ended since the last call.
  virtual Outcome take_outcome();
  // Between steps, the leader's model may lack parts that other ranks hold. After the first of
  // these, its parameters may be read, and owe no penalties. After the second, all steps have ended
  // and all its state may be read and changed, until the next step.
  void collect_parameters();
  virtual void pause() {}
  // After pause().
  virtual ScoreSummary score_dev() { return model_.score_dev(); }
  // Whether another rank has had a stop signal.
  virtual bool wants_to_stop() const { return false; }

  // On the other ranks. It returns when the leader calls dismiss().
  virtual void follow() {}
  virtual void dismiss() {}

 protected:
  // Brings the rest of the parameters to the leader, more cheaply than pause().
  virtual void gather_parameters() {}

  Device& device_;
  Ranks& ranks_;
  const Corpus& corpus_;
  FitModel& model_;
  Trainer& trainer_;
  StreamOptions stream_options_;
  ObjectiveAccumulator objective_;
  double unigram_log_prob_ = 0;  // of the steps in objective_
};

// Every rank reads the text, and takes what its settings depend on from the leader, who must have
// made the directory.
FitData read_common_data(Ranks& ranks, const FitOptions& options, double device_speed,
                         const std::optional<Recipe>& earlier);

// Throws Error unless all ranks have the same data and settings.
std::unique_ptr<Team> make_team(Device& device, Ranks& ranks, const FitOptions& options,
                                const FitData& data, FitModel& model, int minibatch_size);

// All that a rank other than the leader does.
void follow_leader(Device& device, Ranks& ranks, const FitOptions& options);

std::unique_ptr<Team> make_synchronous_team(const TeamParts& parts);
std::unique_ptr<Team> make_asynchronous_team(const TeamParts& parts, int count, bool in_order);

}  // namespace buna
