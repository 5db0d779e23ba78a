#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "lat/rescoring_setup.h"

namespace buna {

// The models of a setup, and the labels by which they agree on words.
class LoadedModels {
 public:
  // With `needs_word_list`, the input has numbers for words, which a subword model cannot name.
  LoadedModels(const RescoringSetup& setup, bool needs_word_list);
  LoadedModels(const LoadedModels&) = delete;
  LoadedModels& operator=(const LoadedModels&) = delete;

  const RescoringModels& models() const { return models_; }
  const WordTable& labels() const { return labels_; }
  // How many of the labels have numbers that others know.
  int32_t num_listed() const { return num_listed_; }

 private:
  WordMap map_words(const ScoringModel& model, const std::string& name, float unknown_cost) const;

  std::unique_ptr<ScoringModel> forward_, backward_;
  std::unique_ptr<OldLm> old_lm_;
  WordTable labels_;
  int32_t num_listed_ = 0;
  RescoringModels models_;
};

}  // namespace buna
