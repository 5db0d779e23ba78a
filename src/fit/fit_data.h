#pragma once

#include <optional>
#include <string>

#include "fit/fit_options.h"
#include "fit/records/checkpoint.h"
#include "fit/setup/base_model.h"
#include "fit/setup/initial_model.h"
#include "text/corpora/corpus.h"

namespace buna {

// What rnnlm-fit reads from the user's files, and the settings that follow from it. Making it logs
// a summary.
struct FitData {
  // A resumed run takes the settings that it is not given from `earlier`, and not from a preset.
  FitData(const FitOptions& options, double device_speed, const std::optional<Recipe>& earlier);

  InitialModel make_model(const FitOptions& options);

  std::string given_xconfig;
  std::optional<BaseModel> base;  // until make_model()
  bool reverse;
  Corpus corpus;
  // In the model's direction.
  Sentences dev, training_sample;
  // For a subword model, the dev text's words and ends.
  std::optional<int64_t> dev_word_tokens;
  double epochs;  // at most
  Recipe recipe;
  FitInputs inputs;
};

}  // namespace buna
