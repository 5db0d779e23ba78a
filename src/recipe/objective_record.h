// The objective of one run of rnnlm-train or rnnlm-compute-prob, as a JSON file for scripts.
#pragma once

#include <string>

namespace buna {

struct ObjectiveRecord {
  static constexpr int kVersion = 1;

  double words = 0;  // weighted
  // For each word: Kaldi's objective, and the log-probability, an estimate if words were sampled.
  double objective = 0, log_probability = 0;

  // A newer version is an Error. A figure that was not finite is read as NaN.
  static ObjectiveRecord read(const std::string& path);
  void write(const std::string& path) const;
};

}  // namespace buna
