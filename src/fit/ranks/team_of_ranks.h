#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/stop_request.h"
#include "fit/ranks/team.h"
#include "parallel/courier.h"

namespace buna {

// Replaces each number with its sum over the ranks.
template <typename... Numbers>
void sum_each(Ranks& ranks, Numbers&... numbers) {
  std::array sums{static_cast<double>(numbers)...};
  ranks.sum(sums);
  auto sum = sums.begin();
  ((numbers = static_cast<Numbers>(*sum++)), ...);
}

// What both kinds of team share: orders, handing the model out after a pause, and evaluation.
class TeamOfRanks : public Team {
 public:
  explicit TeamOfRanks(const TeamParts& parts) : Team(parts), courier_(device_, ranks_) {}

  void train(const StreamedBatch& batch, const FitStep& step) final;
  void pause() final;
  ScoreSummary score_dev() final;
  bool wants_to_stop() const final { return wants_to_stop_; }
  void follow() final;
  void dismiss() final { order_all({Task::kLeave}); }

 protected:
  enum class Task { kResume, kTrain, kReport, kCollectParameters, kCollectState, kScore, kLeave };
  struct Order {
    Task task = Task::kLeave;
    FitStep step = {};  // for kResume and kTrain
  };

  void order(int rank, const Order& order) { ranks_.send(rank, &order, sizeof order); }
  void order_all(const Order& order);
  bool paused() const { return paused_; }
  bool signalled() const { return stop_ && stop_->made(); }
  // The network's.
  std::vector<View> each_group(View ParameterGroup::*matrix) const;
  std::vector<View> statistics() const;

  // On the leader.
  virtual void lead_step(const StreamedBatch& batch, const FitStep& step) = 0;
  virtual void end_steps() = 0;
  // On every rank, once it has the leader's state.
  virtual void resumed(StreamPosition position) = 0;
  // On the others, for the orders that only one kind of team gives.
  virtual void obey(const Order& order) = 0;

  Courier courier_;
  bool wants_to_stop_ = false;

 private:
  void resume(StreamPosition position);
  ScoreSummary score_together();

  bool paused_ = true;
  std::optional<StopRequest> stop_;  // a follower's
};

}  // namespace buna
