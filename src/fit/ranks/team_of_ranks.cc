#include "fit/ranks/team_of_ranks.h"

namespace buna {

void TeamOfRanks::train(const StreamedBatch& batch, const FitStep& step) {
  if (std::exchange(paused_, false)) {
    order_all({Task::kResume, step});
    resume(step.position);
  }
  lead_step(batch, step);
}

void TeamOfRanks::pause() {
  if (!std::exchange(paused_, true)) end_steps();
}

ScoreSummary TeamOfRanks::score_dev() {
  order_all({Task::kScore});
  return score_together();
}

void TeamOfRanks::follow() {
  stop_.emplace();
  for (Order order;;) {
    ranks_.receive(0, &order, sizeof order);
    if (order.task == Task::kLeave) return;
    if (order.task == Task::kResume) {
      resume(order.step.position);
    } else if (order.task == Task::kScore) {
      score_together();
    } else {
      obey(order);
    }
  }
}

void TeamOfRanks::order_all(const Order& order) {
  for (int rank = 1; rank < ranks_.size(); ++rank) this->order(rank, order);
}

std::vector<View> TeamOfRanks::each_group(View ParameterGroup::*matrix) const {
  std::vector<View> matrices;
  for (const ParameterGroup& group : trainer_.network().parameters().groups()) {
    matrices.push_back(group.*matrix);
  }
  return matrices;
}

std::vector<View> TeamOfRanks::statistics() const {
  std::vector<View> matrices;
  for (const ParameterGroup& measured : trainer_.network().parameters().statistics())
    matrices.push_back(measured.values);
  return matrices;
}

void TeamOfRanks::resume(StreamPosition position) {
  courier_.broadcast(trainer_.state().views);
  resumed(position);
}

ScoreSummary TeamOfRanks::score_together() {
  courier_.broadcast(each_group(&ParameterGroup::values));
  courier_.broadcast(statistics());
  courier_.broadcast({trainer_.embedding().table()});
  ScoreSummary dev = model_.score_dev(ranks_.rank(), ranks_.size());
  sum_each(ranks_, dev.sentences, dev.tokens, dev.unknown, dev.log_prob, dev.unknown_log_prob,
           dev.predictions, dev.log_z, dev.squared_log_z);
  return dev;
}

}  // namespace buna
