#include "rnnlm/fit/fit_model.h"

#include <utility>

#include "base/log.h"
#include "rnnlm/fit/recipe.h"

namespace buna {

FitModel::FitModel(Device& device, const FitOptions& options, FitData& data, int minibatch_size)
    : device_(device),
      data_(data),
      parts_(data.make_model(options)),
      trainer_(device, fit_training_network(parts_.network, options, data.recipe), parts_.embedding,
               fit_trainer_options(options, data.recipe, parts_, minibatch_size)),
      scorer_(trainer_.network(), data.corpus.vocabulary().bos(), data.corpus.vocabulary().eos()) {
  BUNA_LOG("The network has {} parameters, and the embedding {} features of dimension {}",
           parts_.network.parameter_count(), parts_.features.size(), parts_.network.input_dim);
  parts_.embedding.table = Matrix();
  if (data.recipe.average == 0) return;
  std::vector<View> trained;
  for (const ParameterGroup& group : trainer_.network().parameters().groups()) {
    if (group.settings->learning_rate_factor != 0) trained.push_back(group.values);
  }
  if (trainer_.trains_embedding()) trained.push_back(trainer_.embedding().table());
  average_.emplace(device, std::move(trained));
}

std::vector<View> FitModel::state() const {
  std::vector<View> state = trainer_.state();
  if (average_) {
    for (const View& mean : average_->state()) state.push_back(mean);
  }
  return state;
}

void FitModel::add_to_average(int64_t count) {
  if (average_) average_->add(count);
}

void FitModel::exchange_with_average() {
  if (average_) average_->exchange();
}

ScoreSummary FitModel::score_dev(int part, int parts) {
  Sentences text;
  for (int64_t i = part; i < data_.dev.size(); i += parts) text.add(data_.dev[i]);
  ScoreSummary dev;
  dev.add(text, scorer_.score(text, trainer_.embedding().all_words(), true),
          data_.corpus.vocabulary().unk());
  return dev;
}

void FitModel::save_as_best(const RunDirectory& directory, const ScoreSummary& dev, int64_t step,
                            double epochs) {
  trainer_.network().download_values(parts_.network);
  const ParameterGroup& output = trainer_.network().parameters().groups().back();
  if (parts_.has_constant_column && output.settings->learning_rate_factor != 0) {
    shift_scores(parts_.network, static_cast<float>(-dev.log_z_mean()));
  }
  parts_.embedding.table = download(device_, trainer_.embedding().table());
  ModelDescription description =
      ModelDescription::of(data_.corpus.vocabulary(), parts_.network, parts_.embedding);
  description.reversed = data_.reverse;
  description.step = step;
  description.epochs = epochs;
  description.dev_perplexity = dev.perplexity();
  directory.replace_best(parts_.network, std::exchange(parts_.embedding.table, {}).view(),
                         description);
}

}  // namespace buna
