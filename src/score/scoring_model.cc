#include "score/scoring_model.h"

#include <utility>

#include "nnet/packing.h"

namespace buna {

ScoringModel::ScoringModel(Model model, bool normalize, Device* device)
    : model_(std::move(model)), normalizes_(normalize) {
  prepare(device);
}

void ScoringModel::prepare(Device* device) {
  if (normalizes_ || device) model_.verify();  // either reads the whole model
  // Every state is about to meet every word.
  if (normalizes_ && !device) model_.output_vectors() = model_.output_vectors().expanded();
  pack(model_.network);
  arithmetic_ = device ? device_arithmetic(model_, *device) : cpu_arithmetic(model_);
}

}  // namespace buna
