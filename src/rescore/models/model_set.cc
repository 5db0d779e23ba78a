#include "rescore/models/model_set.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "formats/directory/model_directory.h"
#include "io/options.h"

namespace buna {
namespace {

void check_direction(const WordModel& model, const std::string& path, bool backward) {
  if (model.reversed() && !backward) {
    fail("{} was trained with --reverse; give it as --backward-model", path);
  }
  if (!backward || model.reversed()) return;
  // Kaldi's directories, and files packed from them, do not record a direction.
  if (model.is_pretrained() ||
      std::filesystem::exists(std::filesystem::path(path) / model_file::kDescription)) {
    fail("{} reads forward, so it cannot be the --backward-model; see rnnlm-fit --reverse", path);
  }
  BUNA_WARN("{} does not say that it reads backward; taking it to", path);
}

}  // namespace

void ModelNames::add_to(Options& options) {
  options.add_data_file("arpa", &arpa, "An n-gram model to mix with MODEL, word by word");
  options.add("add-model", &added, "A further model, with a weight of its own; may be repeated");
  options.add("backward-model", &backward, "A model from rnnlm-fit --reverse, to use as well");
  options.add_data_file("boost", &boost, "Names and phrases to favour, one a line");
}

ModelSet::ModelSet(const ModelNames& names, const ScoringOptions& options,
                   std::unique_ptr<ScoringModel> network)
    : paths_{names.model}, forward_count_(1 + names.added.size()) {
  if (!names.boost.empty()) phrases_.emplace(read_phrases(names.boost));
  paths_.insert(paths_.end(), names.added.begin(), names.added.end());
  if (!names.backward.empty()) paths_.push_back(names.backward);
  models_.push_back(network ? std::make_unique<WordModel>(std::move(network), names.arpa)
                            : std::make_unique<WordModel>(names.model, names.arpa, options));
  for (size_t i = 0; i < paths_.size(); ++i) {
    if (i > 0) models_.push_back(std::make_unique<WordModel>(paths_[i], "", options));
    check_direction(*models_[i], paths_[i], i == forward_count_);
    pretrained_.push_back(models_[i]->is_pretrained());
  }
  require_reader_of_prompt(options, has_pretrained());
}

bool ModelSet::has_pretrained() const {
  return std::find(pretrained_.begin(), pretrained_.end(), true) != pretrained_.end();
}

std::string ModelSet::prefix(size_t index) const {
  if (index == forward_count_) return "backward_";
  return index == 0 ? "" : fmt::format("added{}_", index);
}

}  // namespace buna
