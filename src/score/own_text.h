// What is learnt about a model by having it write a few thousand words. The same model always
// writes the same ones.
#pragma once

#include <vector>

#include "score/scoring_model.h"

namespace buna {

// The mean of the model's predictions along that text, as Model::log_unigram.
std::vector<float> estimate_log_unigram(const ScoringModel& model);

// As compact() with int8, for a pretrained model in single precision. Its weights are balanced for
// the inputs that they meet in that text, and its first state stays exact.
void quantize_pretrained(Model& model);

// As compact() with int8. Where a few values may dwarf the rest, as in a pretrained model or after
// a ReLU, the weights are balanced for the inputs that they meet in that text.
void quantize(Model& model);

}  // namespace buna
