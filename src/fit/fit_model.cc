#include "fit/fit_model.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "fit/setup/trainer_setup.h"
#include "formats/directory/model_directory.h"
#include "formats/kaldi/nnet3_file.h"
#include "rnnlm/training/ngram_embedding.h"

namespace buna {
namespace {

// Neither --freeze nor a rate factor of 0 holds it.
bool learns(const Trainer& trainer, const ParameterGroup& group) {
  return group.settings->learning_rate_factor != 0 &&
         trainer.options().core.optimizer.learner_for(group.settings->name).rate_factor != 0;
}

TrainingState trained_values(Trainer& trainer) {
  TrainingState trained;
  for (const ParameterGroup& group : trainer.network().parameters().groups()) {
    if (learns(trainer, group)) trained.add("network/" + group.settings->name, group.values);
  }
  const std::optional<EmbeddingTrainerOptions>& embedding = trainer.options().embedding;
  if (embedding && embedding->learner_for(kEmbeddingParameter).rate_factor != 0) {
    trained.add("embedding", trainer.embedding().table());
  }
  return trained;
}

}  // namespace

FitModel::FitModel(Device& device, const FitOptions& options, FitData& data, int minibatch_size)
    : device_(device),
      data_(data),
      parts_(data.make_model(options)),
      inputs_(with_ngrams(parts_.embedding, parts_.network.ngrams)),
      trainer_(device, fit_training_network(parts_.network, options, data.recipe), inputs_,
               fit_trainer_options(options, data.recipe, parts_, minibatch_size)),
      scorer_(trainer_.network(), trainer_.embedding(),
              {parts_.network.ngrams.order, 0, parts_.network.ngrams.keys},
              data.corpus.vocabulary().bos(), data.corpus.vocabulary().eos()) {
  BUNA_LOG("The network has {} parameters, and the embedding {} features of dimension {}",
           parts_.network.parameter_count(), parts_.features.size(), parts_.network.input_dim);
  if (inputs_.ngrams > 0) BUNA_LOG("The input has {} n-grams", inputs_.ngrams);
  parts_.embedding.table = inputs_.table = Matrix();
  parts_.network.ngrams.vectors = {};
  set_test_mode(parts_.network);
  TrainingState trained = trained_values(trainer_);
  if (trained.views.empty())
    fail("there is nothing to train: --freeze or a rate factor of 0 holds all");
  for (const ParameterGroup& measured : trainer_.network().parameters().statistics()) {
    if (learns(trainer_, measured))
      trained.add("network/" + measured.settings->name, measured.values);
  }
  if (data.recipe.average > 0) average_.emplace(device, std::move(trained));
}

TrainingState FitModel::state() const {
  TrainingState state = trainer_.state();
  if (average_) state.add("average/", average_->state());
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
  return score(text);
}

ScoreSummary FitModel::score(const Sentences& text) {
  ScoreSummary summary;
  summary.add(text, scorer_.score(text, true), data_.corpus.vocabulary().unk());
  return summary;
}

void FitModel::save_as_best(const RunDirectory& directory, const ScoreSummary& dev, int64_t step,
                            double epochs) {
  trainer_.network().download_values(parts_.network);
  const ParameterGroup& output = trainer_.network().parameters().groups().back();
  if (parts_.has_constant_column && learns(trainer_, output)) {
    shift_scores(parts_.network, static_cast<float>(-dev.log_z_mean()));
  }
  const ConstView table = trainer_.embedding().table();
  const int features = table.rows - inputs_.ngrams;
  parts_.embedding.table = download(device_, table.row_range(0, features));
  InputNgrams& ngrams = parts_.network.ngrams;
  ngrams.vectors =
      ngram_vectors(ngrams, download(device_, table.row_range(features, ngrams.size())));
  ModelDescription description =
      ModelDescription::of(data_.corpus.vocabulary(), parts_.network, parts_.embedding);
  description.reversed = data_.reverse;
  description.file_checksums = {{model_file::kUnigram, checksum_of(parts_.unigram)},
                                {model_file::kFeatures, checksum_of(parts_.features)}};
  description.step = step;
  description.epochs = epochs;
  description.dev_perplexity = dev.perplexity();
  directory.replace_best(parts_.network, std::exchange(parts_.embedding.table, {}).view(),
                         description);
  ngrams.vectors = {};
}

}  // namespace buna
