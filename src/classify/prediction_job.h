// All of nnet-predict.
#pragma once

#include <string>
#include <vector>

#include "classify/data/data_settings.h"
#include "matrix/device.h"

namespace buna {

struct PredictionJobOptions {
  std::string model;
  std::vector<std::string> files;

  DataSettings data;
  std::string output;  // empty: classes under cross-entropy, and otherwise values
  int32_t top_k = 1;
  int32_t minibatch_size = 128;

  void add_to(Options& options);
  void check() const;
};

// Writes to standard output. `given` says which options the user set.
void run_prediction(Device& device, PredictionJobOptions& options, const Options& given);

}  // namespace buna
