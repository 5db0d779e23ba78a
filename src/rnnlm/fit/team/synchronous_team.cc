// Each rank takes some sequences of every minibatch, against the whole minibatch's sample and with
// its dropout masks. The gradients are summed, so a step is that of one process, to rounding.
#include <functional>

#include "base/log.h"
#include "base/prefetcher.h"
#include "parallel/shared_orthogonalization.h"
#include "rnnlm/fit/team/shared_embedding.h"
#include "rnnlm/fit/team/team_of_ranks.h"

namespace buna {
namespace {

// With fewer words than this for each rank, exchanging takes longer than computing.
constexpr int kLeastUsefulPart = 256;

class SynchronousTeam final : public TeamOfRanks, private GradientObserver {
 public:
  explicit SynchronousTeam(const TeamParts& parts)
      : TeamOfRanks(parts),
        exchange_(device_, ranks_),
        embedding_(share_embedding(trainer_, *model_.parts().embedding.features_or_null(), ranks_,
                                   exchange_)),
        orthogonalization_(device_, ranks_, exchange_.collectives()),
        batch_(device_),
        step_(device_),
        word_gradient_(device_) {
    stream_options_.part = ranks_.rank();
    stream_options_.parts = ranks_.size();
    trainer_.core_trainer().optimizer().work_with({nullptr, std::ref(orthogonalization_)});
    const int part = stream_options_.positions / ranks_.size();
    BUNA_LOG("{} ranks take about {} words each of every minibatch{}", ranks_.size(), part,
             part < kLeastUsefulPart ? "; a larger --minibatch-size would use them better" : "");
  }

  Outcome take_outcome() override {
    if (ranks_.leads()) order_all({Task::kReport});
    Outcome outcome = Team::take_outcome();
    auto& [weight, target_score, linearized, log_z, squared_log_z] = outcome.sums;
    int signals = signalled() ? 1 : 0;
    sum_each(ranks_, weight, target_score, linearized, log_z, squared_log_z, signals);
    wants_to_stop_ = signals > 0;
    return outcome;
  }

 private:
  void gather_parameters() override {
    if (paused()) return;
    order_all({Task::kCollectParameters});
    embedding_->collect_table();
  }

  void lead_step(const StreamedBatch& batch, const FitStep& step) override {
    order_all({Task::kTrain, step});
    take_step(batch, step);
  }

  void end_steps() override {
    order_all({Task::kCollectState});
    embedding_->collect_state();
  }

  void resumed(StreamPosition position) override {
    embedding_->take_state();
    if (ranks_.leads()) return;
    batches_.reset();
    if (!stream_) stream_ = std::make_unique<BatchStream>(stream_from(position));
    stream_->seek(position);
    batches_.emplace([this](StreamedBatch& batch) {
      stream_->next(&batch);
      return true;
    });
  }

  void obey(const Order& order) override {
    if (order.task == Task::kTrain && batches_) take_step(*batches_->next(), order.step);
    if (order.task == Task::kReport) take_outcome();
    if (order.task == Task::kCollectParameters) embedding_->collect_table();
    if (order.task == Task::kCollectState) embedding_->collect_state();
  }

  void take_step(const StreamedBatch& batch, const FitStep& step) {
    batch_.upload(batch.minibatch);
    idle_ = batch.idle;
    step_.upload_one(step.state);
    trainer_.begin_update(embedding_->trainer(), step.number, step.state, step.epochs);
    const bool twice = trainer_.backstitches(step.number);
    pass(twice ? Stitch::kBack : Stitch::kNone, idle_ ? nullptr : objective_.on_device());
    if (twice) pass(Stitch::kForward, nullptr);
    unigram_log_prob_ += batch.unigram_log_prob;
  }

  void pass(Stitch stitch, ObjectiveSums* sums) {
    CoreTrainer& core = trainer_.core_trainer();
    EmbeddingTrainer* embedding_trainer = embedding_->trainer();
    core.optimizer().begin_pass(stitch);
    const ConstView words = embedding_->look_up(batch_);
    View gradient = embedding_trainer ? word_gradient_.resize(words.rows, words.cols) : View();
    core.computation().differentiate(batch_, words, step_.data(), sums, this, gradient);
    gradient = embedding_->start_sum(own_term(gradient));
    exchange_.finish();
    core.optimizer().update(batch_.shape.sequences + batch_.shape.other_sequences, stitch);
    if (embedding_trainer) embedding_trainer->update(batch_, gradient, stitch);
  }

  void gradient_ready(int group, const Spliced& input, ConstView output_gradient) override {
    const ParameterGroup& parameters = trainer_.network().parameters().groups()[group];
    const View gradient = own_term(parameters.gradient);
    NaturalGradient* natural = trainer_.core_trainer().optimizer().natural_gradient();
    if (!natural) return exchange_.start_sum(gradient);
    if (parameters.kind == ParameterGroup::Kind::kPeepholes) {
      exchange_.start_sum(gradient);
      exchange_.finish();
      natural->share_rows({});
      natural->gradient_ready(group, input, output_gradient);
      return;
    }
    const int own = batch_.shape.sequences;
    natural->share_rows({&exchange_.collectives(), own, own + batch_.shape.other_sequences, idle_});
    natural->gradient_ready(group, input, output_gradient);
    exchange_.start_sum(gradient);
  }

  // A rank that has no sequence still goes through the pass, to join each sum in its turn.
  View own_term(View gradient) {
    if (idle_) device_.fill(gradient, 0);
    return gradient;
  }

  GradientExchange exchange_;
  std::unique_ptr<SharedEmbedding> embedding_;
  SharedOrthogonalization orthogonalization_;
  DeviceMinibatch batch_;
  bool idle_ = false;
  DeviceArray<StepState> step_;
  DeviceMatrix word_gradient_;
  // A follower's.
  std::unique_ptr<BatchStream> stream_;
  std::optional<Prefetcher<StreamedBatch>> batches_;
};

}  // namespace

std::unique_ptr<Team> make_synchronous_team(const TeamParts& parts) {
  return std::make_unique<SynchronousTeam>(parts);
}

}  // namespace buna
