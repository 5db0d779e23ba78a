#include "nnet/training_dropout.h"

namespace buna {

Network with_dropout(Network network, const DropoutKind& dropout) {
  for (int i = static_cast<int>(network.layers.size()) - 1; i >= 0; --i) {
    if (!network.shape(network.layers[i]).weighs_input()) continue;
    network.insert(
        i, {"training-dropout", network.layers[i].input, std::make_shared<DropoutKind>(dropout)});
    network.layers[i + 1].input = {{Term{i}}};
  }
  return network;
}

Network with_input_dropout(Network network, const DropoutKind& dropout) {
  network.insert(0, {"training-dropout", {{Term{}}}, std::make_shared<DropoutKind>(dropout)}, true);
  return network;
}

}  // namespace buna
