// Running a classifier over data, without training it.
#pragma once

#include <string>

#include "classify/classifier.h"
#include "classify/minibatches.h"

namespace buna {

// Means over the samples.
struct Evaluation {
  int64_t samples = 0;
  double loss = 0, accuracy = 0, top_k_accuracy = 0;
  int top_k = 1;

  // Of the sums of all ranks.
  static Evaluation of(const DeviceArray<LossSums>& sums, int top_k, Ranks& ranks);
};

// Each rank takes a share, and all get the result.
Evaluation evaluate(Classifier& classifier, Selection selection, int minibatch_size, int top_k,
                    Ranks& ranks);

// A row of outputs for each sample; under cross-entropy they come before the softmax.
Matrix predict(Classifier& classifier, const Dataset& data, int minibatch_size);

// Lines such as `test accuracy: 88.8%`, which is the last. One output has no accuracy.
std::string format_report(const Evaluation& evaluation, const Classifier& classifier);
// One line of JSON.
std::string format_json(const Evaluation& evaluation);

}  // namespace buna
