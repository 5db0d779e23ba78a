#pragma once

#include <string>

#include "rnnlm/fit/checkpoint.h"
#include "rnnlm/fit/fit_options.h"
#include "text/corpus.h"

namespace buna {

// What rnnlm-fit reads from the user's files. Making it logs a summary of the text.
struct FitData {
  explicit FitData(const FitOptions& options);

  std::string xconfig;
  Corpus corpus;
  Sentences dev;  // in the model's direction
  FitInputs inputs;
};

}  // namespace buna
