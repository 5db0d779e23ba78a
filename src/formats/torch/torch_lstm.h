// A PyTorch language model of an embedding, nn.LSTM and a linear output, as icefall and ESPnet
// train them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rnnlm/model.h"

namespace buna {

struct TorchLstm {
  Matrix embedding;
  std::vector<Matrix> layers;  // weight_ih, weight_hh and the sum of their biases, side by side
  Matrix output;               // with its bias as the last column

  // The name of each id. With subwords it may be empty, and the ids are then SentencePiece's.
  std::vector<std::string> tokens;
  std::string subwords_path;  // empty for a model of words
  // The ids of a sentence's start and end, unless their names tell.
  std::optional<int32_t> start, end;
};

// It gives every sentence the same score. Throws Error where it could not.
Model model_of(const TorchLstm& lstm);

}  // namespace buna
