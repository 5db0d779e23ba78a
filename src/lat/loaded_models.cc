#include "lat/loaded_models.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "rnnlm/model_directory.h"

namespace buna {
namespace {

std::unique_ptr<ScoringModel> open_model(const std::string& path, bool backward,
                                         const ScoringOptions& options) {
  if (path.empty() && backward) return nullptr;
  auto model = std::make_unique<ScoringModel>(path, options);
  if (model->reversed() && !backward) {
    fail("{} was trained with --reverse; give it as --backward-model", path);
  }
  if (backward && !model->reversed()) {
    // Kaldi's directories, and files packed from them, do not record a direction.
    if (std::filesystem::exists(std::filesystem::path(path) / model_file::kDescription)) {
      fail("{} reads forward, so it cannot be the --backward-model; see rnnlm-fit --reverse", path);
    }
    BUNA_WARN("{} does not say that it reads backward; taking it to", path);
  }
  return model;
}

// The words that the labels of files stand for.
Vocabulary listed_words(const RescoringSetup& setup, const Vocabulary& of_model,
                        bool needs_word_list) {
  if (!setup.words.empty()) return Vocabulary::from_word_list(plain_path(setup.words));
  if (!of_model.subwords()) return of_model;
  if (needs_word_list) {
    fail("{} is a subword model, so lattices need the recogniser's words.txt as --words",
         setup.model);
  }
  return Vocabulary::from_counts({}, {});
}

}  // namespace

LoadedModels::LoadedModels(const RescoringSetup& setup, bool needs_word_list)
    : forward_(open_model(setup.model, false, setup.scoring)),
      backward_(open_model(setup.backward_model, true, setup.scoring)) {
  const Vocabulary listed = listed_words(setup, forward_->vocabulary(), needs_word_list);
  for (int32_t id = 0; id < listed.size(); ++id) labels_.add(listed.word(id));
  num_listed_ = labels_.size();
  if (!setup.old_lm.empty()) old_lm_ = read_old_lm(setup.old_lm, &labels_);
  // Input that spells its words may use any of a model's.
  for (const ScoringModel* model : {forward_.get(), backward_.get()}) {
    if (!model || model->vocabulary().subwords()) continue;
    for (int32_t id = 1; id < model->vocab_size(); ++id) {
      labels_.add(model->vocabulary().word(id));
    }
  }
  models_ = {old_lm_.get(), forward_.get(), backward_.get(), {}, {}, &labels_};
  models_.forward_words = map_words(*forward_, setup.model, setup.unknown_penalty);
  if (backward_) {
    models_.backward_words = map_words(*backward_, setup.backward_model, setup.unknown_penalty);
  }
}

WordMap LoadedModels::map_words(const ScoringModel& model, const std::string& name,
                                float unknown_cost) const {
  const Vocabulary& vocabulary = model.vocabulary();
  WordMap map{{}, vocabulary.unk(), unknown_cost};
  if (vocabulary.subwords()) {
    map.labels = &labels_;
    return map;
  }
  for (int32_t label = 0; label < labels_.size(); ++label) {
    map.words.push_back(vocabulary.id_or_unknown(labels_[label]));
  }
  // A recogniser may well know far more words than the model, but it knows the model's too.
  const auto known = std::count_if(map.words.begin(), map.words.begin() + num_listed_,
                                   [&](int32_t word) { return word != map.unknown; });
  if (2 * known < std::min(num_listed_, vocabulary.size())) {
    BUNA_WARN("{} knows only {} of the {} words of --words; are they in the same case?", name,
              known, num_listed_);
  }
  return map;
}

}  // namespace buna
