#include "rnnlm/fit/fit.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/prefetcher.h"
#include "base/progress.h"
#include "base/stop_request.h"
#include "rnnlm/fit/checkpoint.h"
#include "rnnlm/fit/fit_data.h"
#include "rnnlm/fit/metrics.h"
#include "rnnlm/fit/recipe.h"
#include "rnnlm/fit/run_directory.h"
#include "rnnlm/fit/schedule.h"
#include "rnnlm/objective_tracker.h"
#include "rnnlm/score_summary.h"

namespace buna {
namespace {

constexpr double kDefaultEpochs = 10, kMaxEpochsInTimeLimit = 30;
// Steps between looks at the objective; a look waits for the device.
constexpr int64_t kCheckInterval = 8;
constexpr double kWordsToJudge = 256;
constexpr double kCheckpointSeconds = 120;
constexpr double kEvaluationShare = 0.03;  // of the work, about
constexpr double kMaxEvaluations = 40;

Budget budget_of(const FitOptions& options, int64_t epoch_tokens) {
  const double by_default = options.time_limit > 0 ? kMaxEpochsInTimeLimit : kDefaultEpochs;
  return {(options.epochs > 0 ? options.epochs : by_default) * epoch_tokens, options.time_limit};
}

class Fitter {
 public:
  Fitter(Device& device, const FitOptions& options)
      : device_(device),
        options_(options),
        directory_(options.directory, options.resume),
        data_(options),
        minibatch_size_(fit_minibatch_size(options, data_.corpus.token_count())),
        model_(make_initial_model(vocabulary(), streamed_counts(data_.corpus), data_.xconfig,
                                  options.xconfig, options.seed)),
        trainer_(device, fit_training_network(model_.network, options), model_.embedding,
                 fit_trainer_options(options, minibatch_size_)),
        scorer_(trainer_.network(), vocabulary().bos(), vocabulary().eos()),
        objective_(device),
        budget_(budget_of(options, data_.corpus.token_count())),
        evaluation_cost_(estimate_evaluation_cost()) {
    BUNA_LOG("The network has {} parameters, and the embedding {} features of dimension {}",
             model_.network.parameter_count(), model_.features.size(), model_.network.input_dim);
    model_.embedding.table = Matrix();
  }

  void run() {
    if (directory_.has_checkpoint()) {
      progress_ =
          read_checkpoint(directory_.checkpoint_path(), data_.inputs, device_, trainer_.state());
      earlier_seconds_ = progress_.seconds;
      BUNA_LOG("Resuming after {:.2f} epochs", epochs());
    } else {
      save_checkpoint();  // first, as it marks the directory as one to resume in
    }
    directory_.write_fixed_files(vocabulary(), model_, data_.xconfig);
    directory_.write_metrics(progress_.metrics);
    train();
    if (progress_.evaluated_tokens < progress_.tokens) evaluate();
    const std::optional<ModelDescription> best = directory_.best();
    if (!best) fail("{} has lost its best model; train on with more --epochs", options_.directory);
    BUNA_LOG("Wrote {} in {}; its dev perplexity is {:.2f}, after {:.2f} epochs",
             options_.directory, format_duration(seconds()), best->dev_perplexity, best->epochs);
  }

 private:
  const Vocabulary& vocabulary() const { return data_.corpus.vocabulary(); }
  double epochs() const {
    return static_cast<double>(progress_.tokens) / data_.corpus.token_count();
  }
  double seconds() const { return earlier_seconds_ + clock_.seconds(); }

  // As a number of training tokens, from the arithmetic of each.
  double estimate_evaluation_cost() const {
    const double dim = model_.network.input_dim, words = vocabulary().size();
    const auto network = static_cast<double>(model_.network.parameter_count());
    const double sampled = options_.num_samples == 0
                               ? words
                               : std::min(words, options_.num_samples + minibatch_size_ / 4.0);
    return data_.dev.tokens() * (network + words * dim) / (3 * (network + sampled * dim));
  }

  double fraction_used() const {
    if (progress_.step == 0) return 0;
    const double estimate = evaluation_cost_ * progress_.seconds_trained / progress_.tokens;
    const double last_evaluation = progress_.evaluated_tokens > 0 ? progress_.evaluation_seconds
                                                                  : estimate + checkpoint_seconds_;
    const double step = progress_.seconds_trained / progress_.step;
    const double other = seconds() - progress_.seconds_trained + 1.5 * last_evaluation + step;
    return budget_.fraction_used(progress_.tokens, progress_.seconds_trained, other);
  }

  // Goes by tokens and not by time, so that --epochs picks the same model in every run.
  bool evaluation_due(double fraction) const {
    const auto tokens = static_cast<double>(progress_.tokens - progress_.evaluated_tokens);
    const double gap = tokens > 0 ? fraction * tokens / progress_.tokens : 0;
    const double worthwhile =
        std::min(evaluation_cost_ / kEvaluationShare, 3.0 * data_.corpus.token_count());
    return tokens >= worthwhile && gap >= 1 / kMaxEvaluations && 1 - fraction > gap / 3;
  }

  void train() {
    BatchStream stream(
        data_.corpus, *model_.embedding.word_features,
        {mix(options_.seed, 2), minibatch_size_, options_.num_samples, options_.reverse},
        progress_.position);
    Prefetcher<StreamedBatch> batches([&](StreamedBatch& batch) {
      stream.next(&batch);
      return true;
    });
    const StopRequest stop;
    Progress bar("Training");
    lap();
    for (double fraction = fraction_used(); fraction < 1; fraction = fraction_used()) {
      if (evaluation_due(fraction)) evaluate();
      if (stop.made() || seconds() - progress_.seconds > kCheckpointSeconds) save_checkpoint();
      if (stop.made()) fail("stopped after {:.2f} epochs; add --resume to go on", epochs());
      step(*batches.next(), fraction);
      if (bar.due()) bar.update(fraction, status());
    }
  }

  std::string status() const {
    return fmt::format(
        "epoch {:.2f}, {}{:.0f} words/s", epochs(),
        recent_perplexity_ ? fmt::format("perplexity {:.1f}, ", *recent_perplexity_) : "",
        progress_.tokens / progress_.seconds_trained);
  }

  void step(const StreamedBatch& batch, double fraction) {
    const int64_t number = ++progress_.step;
    const StepState state{mix(mix(options_.seed, 3), number), static_cast<float>(number),
                          rate_scale(number, fraction), dropout_scale(epochs())};
    trainer_.train(batch.minibatch, number, state, objective_.on_device());
    progress_.tokens += batch.tokens;
    progress_.position = batch.next;
    if (number % kCheckInterval == 0) check_objective();
    progress_.seconds_trained += lap();
  }

  // The seconds since the last call.
  double lap() {
    const double now = clock_.seconds();
    return now - std::exchange(lap_start_, now);
  }

  void check_objective() {
    const ObjectiveSums sums = objective_.take();
    progress_.sums += sums;
    unjudged_ += sums;
    if (unjudged_.weight < kWordsToJudge) return;
    recent_perplexity_ = std::exp(-log_probability(std::exchange(unjudged_, {})));
    check_not_diverged("training", *recent_perplexity_);
  }

  // The model starts as a unigram, so one that does far worse than chance has diverged.
  void check_not_diverged(const char* text, double perplexity) const {
    if (perplexity < 10.0 * vocabulary().size()) return;
    const bool has_model = directory_.best().has_value();
    if (!has_model) directory_.discard();
    fail(
        "training diverged at step {}, with a {} perplexity of {:.4g}; start again{} with a lower "
        "--learning-rate",
        progress_.step, text, perplexity, has_model ? " in a new directory," : "");
  }

  void evaluate() {
    check_objective();
    progress_.seconds_trained += lap();
    ScoreSummary dev;
    dev.add(data_.dev, scorer_.score(data_.dev, trainer_.embedding().all_words(), true),
            vocabulary().unk());
    const std::optional<ModelDescription> best = directory_.best();
    if (!best) check_not_diverged("dev", dev.perplexity_known());  // later, it may be overfitting
    if (!best || dev.perplexity() < best->dev_perplexity) save_best(dev);
    progress_.metrics += report_evaluation(progress_, epochs(), seconds(), dev);
    directory_.write_metrics(progress_.metrics);
    progress_.evaluated_tokens = progress_.tokens;
    progress_.sums = {};
    progress_.evaluation_seconds = lap() + checkpoint_seconds_;
    save_checkpoint();
  }

  // The saved model's scores are shifted so that log Z has a mean of zero on the dev text.
  void save_best(const ScoreSummary& dev) {
    trainer_.network().download_values(model_.network);
    shift_scores(model_.network, static_cast<float>(-dev.log_z_mean()));
    model_.embedding.table = download(device_, trainer_.embedding().table());
    ModelDescription description =
        ModelDescription::of(vocabulary(), model_.network, model_.embedding);
    description.reversed = options_.reverse;
    description.step = progress_.step;
    description.epochs = epochs();
    description.dev_perplexity = dev.perplexity();
    directory_.replace_best(model_.network, std::exchange(model_.embedding.table, {}).view(),
                            description);
  }

  void save_checkpoint() {
    check_objective();
    lap();
    progress_.seconds = seconds();
    write_checkpoint(directory_.checkpoint_path(), data_.inputs, progress_, device_,
                     trainer_.state());
    checkpoint_seconds_ = lap();
  }

  Stopwatch clock_;
  Device& device_;
  const FitOptions& options_;
  RunDirectory directory_;
  FitData data_;
  int minibatch_size_;
  InitialModel model_;  // its values are those of the last model saved
  Trainer trainer_;
  SentenceScorer scorer_;
  ObjectiveAccumulator objective_;
  Budget budget_;
  double evaluation_cost_;
  FitProgress progress_;
  double earlier_seconds_ = 0, lap_start_ = 0, checkpoint_seconds_ = 0;
  ObjectiveSums unjudged_;
  std::optional<double> recent_perplexity_;
};

}  // namespace

void fit(Device& device, const FitOptions& options) { Fitter(device, options).run(); }

}  // namespace buna
