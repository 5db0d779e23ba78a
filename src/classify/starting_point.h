// Where a network to be trained comes from: an xconfig, a model, or parts of one in the other.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "classify/classifier_file.h"
#include "formats/paddle/parameter_file.h"

namespace buna {

struct StartOptions {
  std::string xconfig;
  std::string init;  // a model file, or a directory of Paddle's parameter files
  std::string missing_parameters = "fail";
  std::string language_model;

  void add_to(Options& options);
};

// Made before the data is read, since a model says how to read it.
class StartingPoint {
 public:
  // Sets those of `data` that a model fixes and that were not given as `options`.
  StartingPoint(const StartOptions& start, DataSettings& data, const Options& options);

  int epochs() const { return stored_.epochs; }
  // `input` is the training data's shape. Call it once.
  std::unique_ptr<Classifier> make(Device& device, const ValueShape& input, uint64_t seed);

 private:
  void read_language_model(const std::string& directory, DataSettings& data);
  std::optional<Matrix> values_for(const std::string& name, int rows, int cols);

  const StartOptions& start_;
  MissingParameters missing_;
  StoredClassifier stored_;
  // Of a language model, until they are taken.
  std::optional<Matrix> embedding_;
  std::map<std::string, Matrix> components_;
};

}  // namespace buna
