#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rescore/boost/phrases.h"
#include "rescore/models/word_model.h"

namespace buna {

class Options;

// Names that are empty are not used.
struct ModelNames {
  std::string model, arpa, backward, boost;
  std::vector<std::string> added;

  // All but `model`.
  void add_to(Options& options);
};

// The models of one job, in the order that Weights gives them.
class ModelSet {
 public:
  // `network`, if given, is MODEL, open already.
  ModelSet(const ModelNames& names, const ScoringOptions& options,
           std::unique_ptr<ScoringModel> network = nullptr);

  size_t size() const { return models_.size(); }
  // All but the backward model, which is last.
  size_t forward_count() const { return forward_count_; }
  // For each model, whether it is.
  const std::vector<bool>& pretrained() const { return pretrained_; }
  bool has_pretrained() const;
  const WordModel& operator[](size_t index) const { return *models_[index]; }
  const std::string& path(size_t index) const { return paths_[index]; }
  // Null without --boost.
  const Phrases* phrases() const { return phrases_ ? &*phrases_ : nullptr; }
  // What the names of its scores begin with.
  std::string prefix(size_t index) const;

 private:
  std::vector<std::string> paths_;
  std::vector<std::unique_ptr<WordModel>> models_;
  std::vector<bool> pretrained_;
  size_t forward_count_;
  std::optional<Phrases> phrases_;
};

}  // namespace buna
