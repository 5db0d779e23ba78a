#include "rnnlm/training/trainer.h"

#include <utility>

#include "base/log.h"

namespace buna {
namespace {

// Kaldi backstitches the minibatches congruent to this, its first draw from an unseeded rand().
constexpr int64_t kBackstitchPhase = 71341;

}  // namespace

EmbeddingTrainer* StepPartners::embedding_trainer(Trainer& trainer) {
  return trainer.embedding_trainer();
}

ConstView StepPartners::look_up(Trainer& trainer, const DeviceMinibatch& batch) {
  return trainer.embedding().look_up(batch.active_words);
}

Trainer::Trainer(Device& device, Network network, const EmbeddingSpec& embedding,
                 const TrainerOptions& options)
    : options_(options),
      network_(device, std::move(network),
               options.embedding ? Purpose::kTraining : Purpose::kTrainingWithFixedInput,
               options.self_repair),
      embedding_(device, embedding),
      core_trainer_(network_, options.core),
      batch_(device),
      step_(device),
      word_gradient_(device) {
  if (options.embedding) embedding_trainer_.emplace(device, embedding_, *options.embedding);
  std::vector<std::string> names{kEmbeddingParameter};
  for (const ParameterGroup& group : network_.parameters().groups()) {
    names.push_back(group.settings->name);
  }
  options.core.optimizer.check_groups(names);
}

void Trainer::train(const Minibatch& batch, int64_t number, const StepState& step,
                    ObjectiveSums* sums, double epochs, StepPartners* partners) {
  if (!partners) partners = &alone_;
  batch_.upload(batch);
  step_.upload_one(step);
  begin_update(partners->embedding_trainer(*this), number, step, epochs, 1);
  const bool backstitches = options_.core.optimizer.backstitch_scale > 0 &&
                            (number - kBackstitchPhase) % options_.backstitch_interval == 0;
  pass(backstitches ? Stitch::kBack : Stitch::kNone, sums, *partners);
  if (backstitches) pass(Stitch::kForward, nullptr, *partners);
}

void Trainer::pass(Stitch stitch, ObjectiveSums* sums, StepPartners& partners) {
  ++passes_;
  Device& device = network_.device();
  EmbeddingTrainer* embedding_trainer = partners.embedding_trainer(*this);
  // An update of some rows only cannot be replayed. It is not padded, as natural gradient counts
  // the rows and they must be distinct.
  const bool updates_all_rows =
      !batch_.sampled() || (embedding_.has_features() && batch_.active_features.size() == 0);

  device.begin_step();
  const ConstView words = partners.look_up(*this, batch_);
  const View own = embedding_trainer ? word_gradient_.resize(words.rows, words.cols) : View();
  if (embedding_trainer) embedding_trainer->begin_pass();
  core_trainer_.differentiate(batch_, words, step_.data(), sums, own, stitch, partners.observer());
  const std::optional<View> gradient = partners.share(batch_, own);
  if (!gradient) return device.end_step();
  core_trainer_.update(batch_.shape.sequences + batch_.shape.other_sequences, stitch);
  if (!updates_all_rows) device.end_step();
  if (embedding_trainer) embedding_trainer->update(batch_, *gradient, stitch);
  if (updates_all_rows) device.end_step();
}

void Trainer::apply_gradients(int64_t number, const StepState& step, double epochs, int minibatches,
                              int sequences, View row_gradient, const int32_t* rows) {
  begin_update(embedding_trainer(), number, step, epochs, minibatches);
  core_trainer_.update(sequences, Stitch::kNone);
  if (embedding_trainer_) embedding_trainer_->update_rows(row_gradient, rows, Stitch::kNone);
}

void Trainer::begin_update(EmbeddingTrainer* embedding_trainer, int64_t number,
                           const StepState& step, double epochs, int minibatches) {
  const double samples = options_.minibatch_samples;
  const auto earlier_samples = static_cast<int64_t>(samples * (number - minibatches));
  UpdateTime time{number, samples * minibatches, earlier_samples,
                  epochs, step.rate_scale,       step.seed};
  core_trainer_.optimizer().begin_update(time);
  time.seed = ~time.seed;
  if (embedding_trainer) embedding_trainer->begin_update(time);
}

void Trainer::catch_up() {
  core_trainer_.optimizer().catch_up();
  if (embedding_trainer_) embedding_trainer_->catch_up();
}

int64_t Trainer::skipped_updates() const {
  return core_trainer_.optimizer().counts().not_finite +
         (embedding_trainer_ ? embedding_trainer_->counts().not_finite : 0);
}

void Trainer::log_max_change_statistics() const {
  const auto percent = [&](int64_t count) { return 100.0 * count / passes_; };
  const ChangeLimiter::Counts counts = core_trainer_.optimizer().counts();
  for (size_t g = 0; g < counts.group.size(); ++g) {
    if (counts.group[g] == 0) continue;
    BUNA_LOG("For {}, per-component max-change was enforced {:g}% of the time.",
             network_.parameters().groups()[g].settings->name, percent(counts.group[g]));
  }
  if (counts.global > 0) {
    BUNA_LOG("The global max-change was enforced {:g}% of the time.", percent(counts.global));
  }
  if (embedding_trainer_) {
    BUNA_LOG("The embedding's max-change was enforced {:g}% of the time.",
             percent(embedding_trainer_->counts().global));
  }
}

TrainingState Trainer::state() const {
  TrainingState state = core_trainer_.optimizer().state();
  if (embedding_trainer_) state.add("", embedding_trainer_->state());
  return state;
}

}  // namespace buna
