// All of nnet-train: from data files to a directory of models.
#pragma once

#include <string>
#include <vector>

#include "classify/classifier_trainer.h"
#include "classify/starting_point.h"

namespace buna {

struct TrainingJobOptions {
  std::vector<std::string> files;
  std::string directory;

  StartOptions start;
  DataSettings data;
  ClassifierTrainerOptions trainer;

  std::string filelist, dev, test;
  double held_out = 0;
  int32_t report_interval = 1;
  bool measure_train = false;
  std::optional<float> desired_error;
  bool keep_best = true;
  int32_t save_interval = 1, keep_epochs = 0;
  int32_t print_level = 0;
  std::string libcudann_file, parameter_directory;

  void add_to(Options& options);
  void check(const Options& given) const;
};

// `given` says which options the user set. Throws Error after saving if a signal stops it.
void train_classifier(Device& device, TrainingJobOptions& options, const Options& given,
                      Ranks& ranks);

}  // namespace buna
