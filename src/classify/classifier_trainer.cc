#include "classify/classifier_trainer.h"

#include <cmath>

#include "io/option_checks.h"

namespace buna {
namespace {

constexpr int kDefaultSortWindow = 50;
// Updates between looks at the loss, each of which waits for the device.
constexpr int kCheckInterval = 64;

Optimizer make_optimizer(const Classifier& classifier, const LearnerFlags& flags) {
  const std::vector<TrainedParameter> parameters(classifier.parameters().begin(),
                                                 classifier.parameters().end());
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const TrainedParameter& parameter : parameters) names.push_back(parameter.name);
  const OptimizerOptions options = flags.resolve();
  options.check_groups(names);
  return {classifier.device(), parameters, options};
}

}  // namespace

void ClassifierTrainerOptions::add_to(Options& options) {
  options.add("epochs", &epochs, "The most passes over the training data");
  options.add("minibatch-size", &minibatch_size,
              "Samples for each update: 1 is online training, and 0 the full batch");
  options.add("shuffle", &shuffle, "Shuffle the samples for each epoch");
  options.add("sort-window", &sort_window,
              fmt::format("Sort the samples of so many minibatches by length; by default {} for a "
                          "recurrent network if the samples are shuffled, and otherwise 0",
                          kDefaultSortWindow));
  options.add("anneal", &anneal, "Also lower the rate in a straight line, to 0 at the end");
  options.add("top-k", &top_k, "Also report how often the class is among so many best outputs");
  options.add("seed", &seed, "Of the first parameters, the order of the samples and all noise");
  learner.add_to(options);
}

void ClassifierTrainerOptions::check() const {
  require_at_least("epochs", epochs, 0);
  require_at_least("minibatch-size", minibatch_size, 0);
  require_at_least("sort-window", sort_window.value_or(0), 0);
  require_at_least("top-k", top_k, 1);
  learner.check();
}

ClassifierTrainer::ClassifierTrainer(Classifier& classifier, const Selection& data,
                                     const ClassifierTrainerOptions& options, Ranks& ranks)
    : classifier_(classifier),
      device_(classifier.device()),
      data_(data),
      options_(options),
      minibatch_size_(options.minibatch_size > 0 ? options.minibatch_size : data.size()),
      ranks_(ranks),
      optimizer_(make_optimizer(classifier, options.learner)),
      step_(device_, 1),
      sums_(device_, 1),
      unused_sums_(device_, 1) {
  exchanges_.emplace_back(device_, ranks);
  bool learns = false;
  for (size_t i = 0; i < classifier.parameters().size(); ++i) {
    if (classifier.parameters()[i].table) exchanges_.emplace_back(device_, ranks);
    learns |= optimizer_.trains(static_cast<int>(i));
  }
  if (!learns) fail("{} has no parameter to train", classifier.spec().origin);
}

Selection ClassifierTrainer::order_for(uint64_t seed) const {
  Selection order = data_;
  if (minibatch_size_ >= order.size()) return order;
  Random random(seed);
  if (options_.shuffle) random.shuffle(order.samples);
  const bool sorts = options_.shuffle && classifier_.pads();
  const int window = options_.sort_window.value_or(sorts ? kDefaultSortWindow : 0);
  if (window > 0)
    order.sort_by_length(minibatch_size_, window, options_.shuffle ? &random : nullptr);
  return order;
}

Evaluation ClassifierTrainer::train_epoch(int epoch, const Observer& observer) {
  const uint64_t seed = mix(mix(options_.seed, 1), epoch);
  const Selection order = order_for(mix(seed, 0));
  Minibatches minibatches(order, minibatch_size_, ranks_, mix(seed, 1));
  sums_.upload_one({});
  for (int done = 0; const auto* minibatch = minibatches.next();) {
    time_.samples = minibatch->total;
    time_.epochs = static_cast<double>(time_.samples_seen) / order.size();
    time_.rate_scale = options_.anneal ? 1 - time_.epochs / options_.epochs : 1;
    time_.seed = mix(mix(seed, 2), done);
    ended_ = !optimizer_.begin_update(time_);
    if (ended_) break;
    step(*minibatch);
    time_.samples_seen += minibatch->total;
    if (time_.number++ % kCheckInterval == 0) checked_means();
    done += minibatch->total;
    if (!observer(static_cast<double>(done) / order.size())) break;
  }
  optimizer_.catch_up();
  average_states();
  return checked_means();
}

void ClassifierTrainer::step(const Minibatches::Minibatch& minibatch) {
  const LearnerFlags& flags = options_.learner;
  const auto l2_scale = static_cast<float>(minibatch.total);
  const bool stitch = flags.backstitch_scale > 0 && time_.number % flags.backstitch_interval == 0;
  find_gradients(minibatch, sums_.data());
  optimizer_.update(stitch ? Stitch::kBack : Stitch::kNone, l2_scale);
  if (!stitch) return;
  find_gradients(minibatch, unused_sums_.data());
  optimizer_.update(Stitch::kForward, l2_scale);
}

void ClassifierTrainer::find_gradients(const Minibatches::Minibatch& minibatch, LossSums* sums) {
  if (!minibatch.own.empty()) {
    const uint64_t seed = mix(~time_.seed, ranks_.rank());
    step_.upload_one({seed, static_cast<float>(time_.number)});
    const ClassifierPass pass{minibatch.samples.input, step_.data(), seed};
    classifier_.forward(pass);
    classifier_.judge(minibatch.samples, options_.top_k, sums, true);
    classifier_.backward(pass);
  }
  exchange_gradients(!minibatch.own.empty());
}

void ClassifierTrainer::exchange_gradients(bool has_own) {
  const std::vector<ClassifierParameter>& parameters = classifier_.parameters();
  auto table_exchange = exchanges_.begin();
  for (int i = 0; i < static_cast<int>(parameters.size()); ++i) {
    Table* table = parameters[i].table;
    if (!table || !optimizer_.trains(i)) continue;
    if (!has_own) {
      table->clear();
      table->upload();
    }
    if (ranks_.size() == 1) {
      optimizer_.set_gradient(i, table->gradient(), table->device_rows());
    } else {
      const auto all = (++table_exchange)->sum_rows(table->rows(), table->gradient());
      optimizer_.set_gradient(i, all.gradient, all.device_ids);
    }
  }
  for (int i = 0; i < static_cast<int>(parameters.size()); ++i) {
    if (parameters[i].table || !optimizer_.trains(i)) continue;
    if (!has_own) device_.fill(parameters[i].gradient, 0);
    exchanges_.front().start_sum(parameters[i].gradient);
  }
  exchanges_.front().finish();
}

void ClassifierTrainer::average_states() {
  if (ranks_.size() == 1) return;
  for (const ClassifierParameter& parameter : classifier_.parameters()) {
    if (!parameter.is_state) continue;
    device_.combine(parameter.values, nullptr, 1.F / ranks_.size(), 0, parameter.values);
    exchanges_.front().start_sum(parameter.values);
  }
  exchanges_.front().finish();
}

Evaluation ClassifierTrainer::checked_means() {
  const Evaluation means = Evaluation::of(sums_, options_.top_k, ranks_);
  if (means.samples > 0 && !std::isfinite(means.loss)) {
    fail("the loss is no longer finite, within {} updates; lower --learning-rate",
         time_.number - 1);
  }
  return means;
}

}  // namespace buna
