// The directory that nnet-train fills: models, and a line of metrics for each report.
#pragma once

#include <fstream>
#include <string>

#include "classify/classifier.h"

namespace buna {

class TrainingDirectory {
 public:
  static constexpr const char* kFinalModel = "final.model";

  // Only one rank `writes`; for the others, nothing here touches the disk. Throws Error if the
  // directory has models already.
  TrainingDirectory(std::string path, bool writes);

  std::string path_of(const std::string& name) const;
  static std::string epoch_file(int epoch);

  // Makes the directory. Call it before any of the rest, once the input is known to be good.
  void create();
  void save(const std::string& name, const Classifier& classifier, const DataSettings& data,
            int epochs) const;
  void remove(const std::string& name) const;
  void add_metrics(const std::string& line);

 private:
  std::string path_;
  bool writes_;
  std::ofstream metrics_;
};

}  // namespace buna
