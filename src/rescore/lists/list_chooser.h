#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rescore/lists/calibration.h"
#include "rescore/models/model_set.h"

namespace buna {

// Passes scored lists on in their order, each as soon as its weights are known. Those come from the
// first calibration_lists() or, if the input is live, from as many of them as have been seen.
class ListChooser {
 public:
  using Receiver = std::function<void(const HypothesisList&, const Calibration&)>;

  // `given` and `models` must outlive this.
  ListChooser(const GivenWeights& given, const ModelSet& models, bool live, Receiver receiver);

  void add(HypothesisList list);
  void finish();
  const Calibration& calibration() const { return calibration_; }

 private:
  const GivenWeights& given_;
  const ModelSet& models_;
  bool live_, settled_ = false;
  Receiver receiver_;
  std::vector<HypothesisList> first_lists_;
  size_t calibrated_on_ = 0;
  Calibration calibration_;
};

// Says how far each model is trusted.
void log_trusts(const Calibration& calibration, const ModelSet& models);
void log_weights(const Weights& weights);

// Flags on one line.
std::string command_line_of(const Weights& weights);

}  // namespace buna
