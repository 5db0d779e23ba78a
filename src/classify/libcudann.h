// libcudann's network files. They are text: the number of layers, their sizes, their activation
// codes, the number of weights, and the weights by layer and by unit, each unit's bias last.
#pragma once

#include <string>

#include "classify/classifier_file.h"

namespace buna {

// The layers are named layer1, layer2, ... and output, whose objective is the tanh error.
StoredClassifier read_libcudann(const std::string& path);

// Throws Error unless the network is a chain of dense layers with libcudann's activations.
void check_libcudann(const Classifier& classifier);
void write_libcudann(const std::string& path, const Classifier& classifier);

}  // namespace buna
