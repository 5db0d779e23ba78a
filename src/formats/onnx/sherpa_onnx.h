// A model as the two ONNX graphs that sherpa-onnx takes, with the names that icefall gives them.
#pragma once

#include <string>

#include "rnnlm/model.h"

namespace buna {

// Writes no-state.onnx, which scores whole hypotheses, and with-state.onnx, which goes token by
// token and which a reversed model lacks. Tokens have a subword model's piece ids, or else the
// model's word ids.
void export_sherpa_onnx(Model model, const std::string& folder);

}  // namespace buna
