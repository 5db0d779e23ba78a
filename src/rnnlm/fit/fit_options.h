#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/options.h"
#include "text/vocabulary.h"

namespace buna {

struct FitOptions {
  std::vector<std::string> texts;
  std::string directory;

  std::string dev, words, xconfig;
  VocabularyLimits vocabulary;
  bool reverse = false;

  double epochs = 0, time_limit = 0;  // 0 is unset
  bool resume = false;

  uint64_t seed = 0;
  std::string learner = "muon";
  float learning_rate = 0;  // 0 is the learner's default
  float dropout = 0.3F;
  int minibatch_size = 0;  // 0 suits the text
  int num_samples = 768;

  void add_to(Options& options);
  // After `options` has parsed the command line.
  void check(const Options& options) const;
  // The options that a resumed run must share with the first, as flags.
  std::string recipe() const;
};

}  // namespace buna
