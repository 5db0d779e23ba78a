#include "nnet/training_dropout.h"

namespace buna {

NetworkSpec with_dropout(const NetworkSpec& network, const DropoutSpec& dropout) {
  NetworkSpec result{network.input_dim, {}, network.output};
  std::vector<int> new_index;
  const auto renumber = [&](InputSpec& input) {
    for (InputPart& part : input) {
      for (Term& term : part) {
        if (term.source != Term::kNetworkInput) term.source = new_index[term.source];
      }
    }
  };
  for (LayerSpec layer : network.layers) {
    renumber(layer.input);
    const auto* plain = std::get_if<FeedForwardSpec>(&layer.kind);
    if (std::holds_alternative<LstmSpec>(layer.kind) || (plain && plain->affine)) {
      result.layers.push_back({layer.name + ".training-dropout", layer.input, dropout});
      layer.input = {{Term{static_cast<int>(result.layers.size()) - 1}}};
    }
    new_index.push_back(static_cast<int>(result.layers.size()));
    result.layers.push_back(std::move(layer));
  }
  renumber(result.output);
  return result;
}

}  // namespace buna
