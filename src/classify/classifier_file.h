// A trained classifier as one file: safetensors, with the xconfig, the input's shape, the settings
// and vocabulary that data is read with, and a tensor `parameters.NAME` for each parameter.
#pragma once

#include <string>

#include "classify/classifier.h"

namespace buna {

struct StoredClassifier {
  ClassifierSpec spec;
  ParameterSource parameters;  // gives nothing for a name that the file lacks
  int epochs = 0;              // that it has been trained for
};

// Also opens libcudann's network files. Sets those of `data` that were not given as `options`.
StoredClassifier read_classifier(const std::string& path, DataSettings& data,
                                 const Options& options);

// The file is replaced at once, and never by parameters that are not finite.
void write_classifier(const std::string& path, const Classifier& classifier,
                      const DataSettings& data, int epochs);

// The same source, but a parameter that it lacks is an Error.
ParameterSource requiring_all(ParameterSource source);

}  // namespace buna
