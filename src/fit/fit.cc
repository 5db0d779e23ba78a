#include "fit/fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/prefetcher.h"
#include "base/progress.h"
#include "base/stop_request.h"
#include "fit/budget.h"
#include "fit/fit_model.h"
#include "fit/ranks/team.h"
#include "fit/run_facts.h"
#include "fit/setup/trainer_setup.h"
#include "fit/training_monitor.h"

namespace buna {
namespace {

// Steps between looks at the objective; a look waits for the device.
constexpr int64_t kCheckInterval = 8;
constexpr double kCheckpointSeconds = 120;
constexpr double kEvaluationShare = 0.03;  // of the work, about
constexpr double kMaxEvaluations = 40;
constexpr double kEvaluationTime =
    0.7;  // for the same arithmetic as training, which has more besides
constexpr double kStepsToWarmUp = 32;
constexpr double kRateAfterRollback = 0.25;

std::optional<Recipe> earlier_recipe(const RunDirectory& directory) {
  if (!directory.has_checkpoint()) return std::nullopt;
  return read_checkpoint_recipe(directory.checkpoint_path());
}

// What the program does in place of an observer.
class ConsoleObserver {
 public:
  bool operator()(const FitStatus& status) {
    if (bar_.due()) {
      const std::optional<double>& perplexity = status.train_perplexity;
      bar_.update(status.fraction,
                  fmt::format("epoch {:.1f}, {}{:.0f}k words/s", status.epochs,
                              perplexity ? fmt::format("perplexity {:.0f}, ", *perplexity) : "",
                              status.words_per_second / 1000));
    }
    return !stop_.made();
  }

 private:
  StopRequest stop_;
  Progress bar_{"Training", Progress::Shown::kAlways};
};

class Fitter {
 public:
  Fitter(Device& device, Ranks& ranks, const FitOptions& options)
      : device_(device),
        options_(options),
        directory_(options.directory, options.resume),
        data_(read_common_data(ranks, options, device.nominal_speed(), earlier_recipe(directory_))),
        minibatch_size_(fit_minibatch_size(data_.recipe, data_.corpus.token_count())),
        model_(device, options, data_, minibatch_size_),
        team_(make_team(device, ranks, options, data_, model_, minibatch_size_)),
        monitor_(vocabulary().size(), base_perplexity()),
        budget_{data_.epochs * static_cast<double>(data_.corpus.token_count()), options.time_limit},
        evaluation_cost_(estimate_evaluation_cost()) {}

  void prepare() {
    if (directory_.has_checkpoint()) {
      load_checkpoint();
      earlier_seconds_ = progress_.seconds;
      BUNA_LOG("Resuming after {:.2f} epochs", epochs());
    } else {
      save_checkpoint();  // first, as it marks the directory as one to resume in
    }
    directory_.write_fixed_files(vocabulary(), model_.parts(), data_.recipe.xconfig,
                                 record_of(options_, data_));
    directory_.write_records(progress_, facts_);
  }

  void train(const FitObserver& observer) {
    for (;;) {
      try {
        train_to_the_end(observer);
        return;
      } catch (const Divergence& divergence) {
        roll_back(divergence);
      }
    }
  }

  void finish() const {
    team_->dismiss();
    const std::optional<ModelDescription> best = directory_.best();
    if (!best) fail("{} has lost its best model; train on with more --epochs", options_.directory);
    BUNA_LOG("Wrote {} in {}; its dev perplexity is {:.2f}, after {:.2f} epochs",
             options_.directory, format_duration(seconds()), best->dev_perplexity, best->epochs);
  }

 private:
  const Vocabulary& vocabulary() const { return data_.corpus.vocabulary(); }
  bool adapts() const { return !options_.init.empty(); }
  double epochs() const {
    return static_cast<double>(progress_.tokens) / data_.corpus.token_count();
  }
  double seconds() const { return earlier_seconds_ + clock_.seconds(); }

  std::optional<double> base_perplexity() {
    if (!adapts()) return std::nullopt;
    const double perplexity = model_.score_dev().perplexity();
    BUNA_LOG("Before adaptation, the dev perplexity is {:.2f}", perplexity);
    return std::max(perplexity, model_.score(data_.training_sample).perplexity());
  }

  // The seconds since the last call.
  double lap() {
    const double now = clock_.seconds();
    return now - std::exchange(lap_start_, now);
  }

  // As a number of training tokens, from the arithmetic of each.
  double estimate_evaluation_cost() const {
    const double dim = model_.parts().network.input_dim, words = vocabulary().size();
    const auto network = static_cast<double>(model_.parts().network.parameter_count());
    const int samples = data_.recipe.num_samples;
    const double sampled = samples == 0 ? words : std::min(words, samples + minibatch_size_ / 4.0);
    return data_.dev.tokens() * (network + words * dim) / (3 * (network + sampled * dim));
  }

  double fraction_used() const {
    if (progress_.step == 0) return 0;
    // The first steps are slow, as they touch the memory, and would make evaluation seem hopeless.
    const double trusted = std::min(progress_.step / kStepsToWarmUp, 1.0);
    const double estimate =
        trusted * kEvaluationTime * evaluation_cost_ * progress_.seconds_trained / progress_.tokens;
    const double last_evaluation = progress_.evaluated_tokens > 0 ? progress_.evaluation_seconds
                                                                  : estimate + checkpoint_seconds_;
    const double step = progress_.seconds_trained / progress_.step;
    const double other = seconds() - progress_.seconds_trained + 1.4 * last_evaluation + step;
    return budget_.fraction_used(progress_.tokens, progress_.seconds_trained, other);
  }

  // Goes by tokens and not by time, so that --epochs picks the same model in every run.
  bool evaluation_due(double fraction) const {
    const auto tokens = static_cast<double>(progress_.tokens - progress_.evaluated_tokens);
    const double gap = tokens > 0 ? fraction * tokens / progress_.tokens : 0;
    const double most_epochs = adapts() ? 1 : 3;
    const double worthwhile =
        std::min(evaluation_cost_ / kEvaluationShare, most_epochs * data_.corpus.token_count());
    return tokens >= worthwhile && gap >= 1 / kMaxEvaluations && 1 - fraction > gap / 3;
  }

  bool evaluated() const { return progress_.evaluated_tokens > 0; }

  bool first_model_due(double fraction) const {
    return !evaluated() && !tried_provisional_ && progress_.step > 0 && fraction < 0.5 &&
           progress_.seconds_trained >= options_.first_model_seconds;
  }

  void train_to_the_end(const FitObserver& observer) {
    BatchStream stream = team_->stream_from(progress_.position);
    Prefetcher<StreamedBatch> batches([&](StreamedBatch& batch) {
      stream.next(&batch);
      return true;
    });
    monitor_.restart(progress_, model_.trainer().clipped_steps());
    lap();
    for (double fraction = fraction_used(); fraction < 1; fraction = fraction_used()) {
      if (evaluation_due(fraction)) evaluate();
      if (first_model_due(fraction) || seconds() - progress_.seconds > kCheckpointSeconds) {
        if (!evaluated() && progress_.step > 0) save_provisional_model();
        save_checkpoint();
      }
      step(*batches.next(), fraction);
      if (observer({progress_.step, epochs(), seconds(), fraction_used(),
                    progress_.tokens / progress_.seconds_trained, monitor_.recent_perplexity(),
                    dev_perplexity_}) &&
          !team_->wants_to_stop()) {
        continue;
      }
      save_checkpoint();
      fail("stopped after {:.2f} epochs; add --resume to go on", epochs());
    }
    if (progress_.evaluated_tokens == progress_.tokens) return;
    // In a short run, the steps since the last look are much of the whole.
    if (progress_.averaged > 0 && progress_.step % kCheckInterval != 0) add_to_average();
    evaluate();
  }

  void step(const StreamedBatch& batch, double fraction) {
    const Recipe& recipe = data_.recipe;
    const int64_t number = ++progress_.step;
    const auto rate = static_cast<float>(rate_scale(number, fraction, recipe.average, warm_up_) *
                                         std::pow(kRateAfterRollback, progress_.rollbacks));
    const StepState state{mix(mix(options_.seed, 3), number), static_cast<float>(number), rate,
                          dropout_scale(epochs(), recipe.dropout_epochs)};
    team_->train(batch, {number, state, epochs(), progress_.position});
    progress_.tokens += batch.tokens;
    progress_.position = batch.next;
    if (fraction < 1 - recipe.average) progress_.averaged = 0;  // a resumed run may be longer
    if (number % kCheckInterval == 0) {
      check_objective();
      if (fraction >= 1 - recipe.average) add_to_average();
    }
    progress_.seconds_trained += lap();
    if (number % kCheckInterval == 0 && monitor_.point_due(fraction)) add_to_curves(fraction, rate);
  }

  void add_to_average() {
    team_->collect_parameters();
    model_.add_to_average(++progress_.averaged);
  }

  void check_objective() {
    const auto [sums, unigram_log_prob] = team_->take_outcome();
    progress_.sums += sums;
    monitor_.add(sums, unigram_log_prob);
  }

  void add_to_curves(double fraction, float rate_scale) {
    CurvePoint point = monitor_.take_point(progress_, fraction, model_.trainer().clipped_steps());
    point.epochs = epochs();
    point.seconds = seconds();
    point.learning_rate =
        rate_scale * options_.learners.peak_rate({progress_.step, 1, progress_.tokens, epochs()},
                                                 data_.recipe.default_rate_scale);
    progress_.curves += point.line();
  }

  // A dev text may be unlike the training text, and a model that has passed once may overfit.
  bool has_diverged(const ScoreSummary& dev, bool is_first) {
    if (!std::isfinite(dev.perplexity())) return true;
    return is_first && monitor_.is_hopeless(dev.perplexity_known()) &&
           monitor_.is_hopeless(model_.score(data_.training_sample).perplexity_known());
  }

  // A model to use until the first evaluation, scored on as much of the dev text as is cheap. The
  // clock decides when, so it must leave no trace in training, and the evaluation replaces it.
  void save_provisional_model() {
    tried_provisional_ = true;
    team_->pause();
    check_objective();
    const double dearness = evaluation_cost_ / (kEvaluationShare * progress_.tokens);
    const auto parts = static_cast<int>(std::min<double>(std::ceil(dearness), data_.dev.size()));
    const ScoreSummary dev = model_.score_dev(0, parts);
    if (has_diverged(dev, true)) return;
    model_.save_as_best(directory_, dev, progress_.step, epochs());
    dev_perplexity_ = dev.perplexity();
    std::optional<int64_t> word_tokens = data_.dev_word_tokens;
    if (word_tokens) word_tokens = *word_tokens * dev.tokens / data_.dev.tokens();
    progress_.metrics += report_evaluation(progress_, epochs(), seconds(), dev, word_tokens, true);
  }

  void evaluate() {
    team_->pause();
    check_objective();
    progress_.seconds_trained += lap();
    model_.trainer().catch_up();
    if (progress_.averaged > 0) model_.exchange_with_average();
    const ScoreSummary dev = team_->score_dev();
    const std::optional<ModelDescription> best = evaluated() ? directory_.best() : std::nullopt;
    if (has_diverged(dev, !best)) throw Divergence{"dev", dev.perplexity_known()};
    if (!best || dev.perplexity() < best->dev_perplexity) {
      model_.save_as_best(directory_, dev, progress_.step, epochs());
    }
    if (progress_.averaged > 0) model_.exchange_with_average();
    dev_perplexity_ = dev.perplexity();
    progress_.metrics +=
        report_evaluation(progress_, epochs(), seconds(), dev, data_.dev_word_tokens);
    progress_.evaluated_tokens = progress_.tokens;
    progress_.sums = {};
    progress_.evaluation_seconds = lap() + checkpoint_seconds_;
    save_checkpoint();
  }

  void roll_back(const Divergence& divergence) {
    const std::string what =
        fmt::format("training diverged at step {}, with a {} perplexity of {:.4g}", progress_.step,
                    divergence.text, divergence.perplexity);
    if (progress_.rollbacks >= options_.max_rollbacks) {
      const bool has_model = directory_.best().has_value();
      if (!has_model) directory_.discard();
      fail("{}; start again{} with a lower --learning-rate", what,
           has_model ? " in a new directory," : "");
    }
    team_->pause();
    team_->take_outcome();
    load_checkpoint();
    ++progress_.rollbacks;
    BUNA_WARN("{}; going back to step {}, with {:.3g} of the rate", what, progress_.step,
              std::pow(kRateAfterRollback, progress_.rollbacks));
    save_checkpoint();
  }

  void load_checkpoint() {
    progress_ = read_checkpoint(directory_.checkpoint_path(), data_.inputs, data_.recipe, device_,
                                model_.state());
    monitor_.restart(progress_, model_.trainer().clipped_steps());
  }

  void save_checkpoint() {
    team_->pause();
    check_objective();
    lap();
    progress_.seconds = seconds();
    if (directory_.has_checkpoint()) directory_.write_records(progress_, facts_);
    write_checkpoint(directory_.checkpoint_path(), data_.inputs, data_.recipe, progress_, device_,
                     model_.state());
    checkpoint_seconds_ = lap();
  }

  Stopwatch clock_;
  Device& device_;
  const FitOptions& options_;
  RunDirectory directory_;
  FitData data_;
  int minibatch_size_;
  WarmUp warm_up_ = options_.learners.warm_up();
  FitModel model_;
  RunFacts facts_ = facts_of(options_, data_, model_.parts().network, device_);
  std::unique_ptr<Team> team_;
  TrainingMonitor monitor_;
  Budget budget_;
  double evaluation_cost_;
  FitProgress progress_;
  double earlier_seconds_ = 0, lap_start_ = 0, checkpoint_seconds_ = 0;
  std::optional<double> dev_perplexity_;
  bool tried_provisional_ = false;
};

}  // namespace

void fit(Device& device, const FitOptions& options, const FitObserver& observer) {
  Ranks alone;
  fit(device, alone, options, observer);
}

void fit(Device& device, Ranks& ranks, const FitOptions& options, const FitObserver& observer) {
  if (!ranks.leads()) return follow_leader(device, ranks, options);
  Fitter fitter(device, ranks, options);
  fitter.prepare();
  if (observer) {
    fitter.train(observer);
  } else {
    ConsoleObserver console;
    fitter.train(std::ref(console));
  }
  fitter.finish();
}

}  // namespace buna
