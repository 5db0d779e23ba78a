// The leader is a master that trains on nothing. It gives a worker a turn: `count` minibatches, and
// the present values of the network and of the table's rows that those touch. The worker steps its
// own copy after each minibatch but the last, and returns the sum of their gradients. The master
// takes one step with that sum, whatever other turns have changed meanwhile. Each worker keeps its
// own estimates for the network's natural gradient; a pause makes the latest worker's everyone's.
#include <numeric>
#include <queue>

#include "base/log.h"
#include "base/numbering.h"
#include "fit/ranks/team_of_ranks.h"

namespace buna {
namespace {

struct Turn {
  std::vector<FitStep> steps;
  std::vector<int32_t> rows;
};

// What a worker says before it sends its gradients.
struct Report {
  Outcome outcome;
  bool signalled = false;
  int sequences = 0;
};

template <typename T>
void send_list(Ranks& ranks, int to, const std::vector<T>& list) {
  const size_t size = list.size();
  ranks.send(to, &size, sizeof size);
  ranks.send(to, list.data(), size * sizeof(T));
}

template <typename T>
std::vector<T> receive_list(Ranks& ranks, int from) {
  size_t size = 0;
  ranks.receive(from, &size, sizeof size);
  std::vector<T> list(size);
  ranks.receive(from, list.data(), size * sizeof(T));
  return list;
}

class AsynchronousTeam final : public TeamOfRanks, private StepPartners {
 public:
  AsynchronousTeam(const TeamParts& parts, int count, bool in_order)
      : TeamOfRanks(parts),
        count_(count),
        in_order_(in_order),
        table_(trainer_.embedding().table()),
        row_numbers_(table_.rows),
        device_rows_(device_),
        rows_(device_),
        turns_(ranks_.size()),
        idle_workers_(ranks_.size() - 1),
        row_gradient_(device_),
        signs_(device_) {
    std::iota(idle_workers_.rbegin(), idle_workers_.rend(), 1);
    const std::vector<float> signs{1, -1};
    signs_.upload(signs);
    if (!ranks_.leads()) {
      for (const View& gradient : each_group(&ParameterGroup::gradient)) {
        totals_.emplace_back(device_, gradient.rows, gradient.cols);
      }
    }
    BUNA_LOG("A master gives turns of {} minibatches to {} workers", count, workers());
  }

  Outcome take_outcome() override { return std::exchange(outcome_, {}); }

 private:
  size_t workers() const { return ranks_.size() - 1; }

  std::vector<View> estimates() {
    NaturalGradient* natural = trainer_.core_trainer().optimizer().natural_gradient();
    return natural ? natural->state().views : std::vector<View>();
  }

  // Returns the row's place in touched_.
  int32_t touch(int32_t row) { return row_numbers_.number(row, &touched_); }

  std::vector<int32_t> take_touched() {
    row_numbers_.forget(touched_);
    return std::exchange(touched_, {});
  }

  // Leaves room in rows_ for those rows' values or gradients.
  View select_rows(const std::vector<int32_t>& rows) {
    device_rows_.upload(rows);
    return rows_.resize(static_cast<int>(rows.size()), table_.cols);
  }

  // The master.

  void lead_step(const StreamedBatch& batch, const FitStep& step) override {
    if (next_steps_.empty() && idle_workers_.size() == workers()) applied_ = step.number - 1;
    next_steps_.push_back(step);
    if (trainer_.trains_embedding()) {
      for (const int32_t row : batch.minibatch.active_features) touch(row);
    }
    if (static_cast<int>(next_steps_.size()) < count_) return;
    give_turn();
    if (idle_workers_.empty()) apply_next_result();
  }

  void end_steps() override {
    if (!next_steps_.empty()) give_turn();
    while (idle_workers_.size() < workers()) apply_next_result();
    const int latest = idle_workers_.back();
    order(latest, {Task::kCollectState});
    courier_.receive(latest, estimates());
  }

  void give_turn() {
    const int worker = idle_workers_.back();
    idle_workers_.pop_back();
    if (in_order_) busy_workers_.push(worker);
    const Turn& turn = turns_[worker] = {std::exchange(next_steps_, {}), take_touched()};
    order(worker, {Task::kTrain});
    send_list(ranks_, worker, turn.steps);
    send_list(ranks_, worker, turn.rows);
    const View rows = select_rows(turn.rows);
    if (!rows.empty()) device_.combine(table_, device_rows_.data(), 1, 0, rows);
    courier_.send(worker, each_group(&ParameterGroup::values));
    courier_.send(worker, {rows});
  }

  void apply_next_result() {
    Report report;
    const int worker =
        ranks_.receive(in_order_ ? busy_workers_.front() : Ranks::kAnyRank, &report, sizeof report);
    if (in_order_) busy_workers_.pop();
    const Turn& turn = turns_[worker];
    const View gradient = select_rows(turn.rows);
    courier_.receive(worker, each_group(&ParameterGroup::gradient));
    courier_.receive(worker, {gradient});
    courier_.receive(worker, statistics());
    idle_workers_.push_back(worker);
    outcome_.sums += report.outcome.sums;
    outcome_.unigram_log_prob += report.outcome.unigram_log_prob;
    wants_to_stop_ |= report.signalled;

    // Turns end in any order, and the learners' time must not run backwards.
    const FitStep& step = turn.steps.back();
    const auto minibatches = static_cast<int>(turn.steps.size());
    applied_ += minibatches;
    trainer_.apply_gradients(applied_, step.state, step.epochs, minibatches, report.sequences,
                             gradient, device_rows_.data());
  }

  void resumed(StreamPosition position) override {
    if (!ranks_.leads() && !stream_) stream_ = std::make_unique<BatchStream>(stream_from(position));
  }

  // A worker.

  void obey(const Order& order) override {
    if (order.task == Task::kCollectState) return courier_.send(0, estimates());
    const Turn turn{receive_list<FitStep>(ranks_, 0), receive_list<int32_t>(ranks_, 0)};
    receive_values(turn.rows);
    for (const int32_t row : turn.rows) touch(row);
    std::vector<View> totals;
    totals.reserve(totals_.size() + 1);
    for (const DeviceMatrix& total : totals_) totals.push_back(total.view());
    totals.push_back(rows_.view());
    for (const View& total : totals) device_.fill(total, 0);

    int sequences = 0;
    for (const FitStep& step : turn.steps) {
      stream_->seek(step.position);
      stream_->next(&streamed_);
      unigram_log_prob_ += streamed_.unigram_log_prob;
      sequences += streamed_.minibatch.shape.sequences;
      last_of_turn_ = &step == &turn.steps.back();
      trainer_.train(streamed_.minibatch, step.number, step.state, objective_.on_device(),
                     step.epochs, this);
    }
    take_touched();
    const Report report{Team::take_outcome(), signalled(), sequences};
    ranks_.send(0, &report, sizeof report);
    courier_.send(0, totals);
    courier_.send(0, statistics());
  }

  void receive_values(const std::vector<int32_t>& rows) {
    const View values = select_rows(rows);
    courier_.receive(0, each_group(&ParameterGroup::values));
    if (values.empty()) return;
    // A device can only add to scattered rows, so they are first cleared.
    device_.combine(table_, device_rows_.data(), 1, 0, values);
    device_.run(ApplyChange{values, signs_.data() + 1, device_rows_.data(), table_});
    courier_.receive(0, {values});
    device_.run(ApplyChange{values, signs_.data(), device_rows_.data(), table_});
  }

  // Adds the gradients to the turn's.
  std::optional<View> share(const DeviceMinibatch& batch, View word_gradient) override {
    auto total = totals_.begin();
    for (const View& gradient : each_group(&ParameterGroup::gradient)) {
      device_.combine(gradient, nullptr, 1, 1, total++->view());
    }
    if (!word_gradient.empty()) {
      const SparseView words_of_features = batch.words_of_features.view();
      const View gradient = row_gradient_.resize(words_of_features.rows, word_gradient.cols);
      device_.run(SparseProduct{words_of_features, word_gradient, gradient});
      std::vector<int32_t> places = streamed_.minibatch.active_features;
      for (int32_t& row : places) row = touch(row);
      device_rows_.upload(places);
      device_.run(ApplyChange{gradient, signs_.data(), device_rows_.data(), rows_.view()});
    }
    return last_of_turn_ ? std::nullopt : std::optional(word_gradient);
  }

  int count_;
  bool in_order_;
  std::queue<int> busy_workers_;  // only if that is set
  View table_;
  Numbering row_numbers_;
  std::vector<int32_t> touched_;  // the rows of the turn that is being put together, or taken
  DeviceArray<int32_t> device_rows_;
  DeviceMatrix rows_;

  // The master's.
  std::vector<FitStep> next_steps_;
  std::vector<Turn> turns_;  // by rank
  std::vector<int> idle_workers_;
  int64_t applied_ = 0;  // minibatches, since training began
  Outcome outcome_;

  // A worker's.
  std::unique_ptr<BatchStream> stream_;
  StreamedBatch streamed_;
  bool last_of_turn_ = false;
  DeviceMatrix row_gradient_;
  std::vector<DeviceMatrix> totals_;  // of the network's gradients
  DeviceArray<float> signs_;
};

}  // namespace

std::unique_ptr<Team> make_asynchronous_team(const TeamParts& parts, int count, bool in_order) {
  return std::make_unique<AsynchronousTeam>(parts, count, in_order);
}

}  // namespace buna
