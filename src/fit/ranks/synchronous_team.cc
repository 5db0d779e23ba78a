// Each rank takes some sequences of every minibatch, against the whole minibatch's sample and with
// its dropout masks. The gradients are summed, so a step is that of one process, to rounding.
#include <functional>

#include "base/log.h"
#include "base/prefetcher.h"
#include "fit/ranks/shared_embedding.h"
#include "fit/ranks/team_of_ranks.h"
#include "parallel/shared_orthogonalization.h"

namespace buna {
namespace {

// With fewer words than this for each rank, exchanging takes longer than computing.
constexpr int kLeastUsefulPart = 256;

class SynchronousTeam final : public TeamOfRanks, private StepPartners, private GradientObserver {
 public:
  explicit SynchronousTeam(const TeamParts& parts)
      : TeamOfRanks(parts),
        exchange_(device_, ranks_),
        embedding_(share_embedding(trainer_, model_.input_features(), ranks_, exchange_)),
        orthogonalization_(device_, ranks_, exchange_.collectives()) {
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
    shape_ = batch.minibatch.shape;
    idle_ = batch.idle;
    trainer_.train(batch.minibatch, step.number, step.state,
                   idle_ ? nullptr : objective_.on_device(), step.epochs, this);
    unigram_log_prob_ += batch.unigram_log_prob;
  }

  EmbeddingTrainer* embedding_trainer(Trainer& trainer) override {
    return embedding_->embedding_trainer(trainer);
  }
  ConstView look_up(Trainer& trainer, const DeviceMinibatch& batch) override {
    return embedding_->look_up(trainer, batch);
  }
  GradientObserver* observer() override { return this; }
  std::optional<View> share(const DeviceMinibatch& /*batch*/, View word_gradient) override {
    const View sum = embedding_->start_sum(own_term(word_gradient));
    exchange_.finish();
    return sum;
  }

  void gradient_ready(int group, const Spliced& input, ConstView output_gradient) override {
    const ParameterGroup& parameters = trainer_.network().parameters().groups()[group];
    const View gradient = own_term(parameters.gradient);
    NaturalGradient* natural = trainer_.core_trainer().optimizer().natural_gradient();
    if (!natural) return exchange_.start_sum(gradient);
    if (parameters.form.use == TensorForm::Use::kElements) {
      exchange_.start_sum(gradient);
      exchange_.finish();
      natural->share_rows({});
      natural->gradient_ready(group, input, output_gradient);
      return;
    }
    const int own = shape_.sequences;
    natural->share_rows({&exchange_.collectives(), own, own + shape_.other_sequences, idle_});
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
  BatchShape shape_;
  bool idle_ = false;
  // A follower's.
  std::unique_ptr<BatchStream> stream_;
  std::optional<Prefetcher<StreamedBatch>> batches_;
};

}  // namespace

std::unique_ptr<Team> make_synchronous_team(const TeamParts& parts) {
  return std::make_unique<SynchronousTeam>(parts);
}

}  // namespace buna
