#include "nnet/training_dropout.h"

namespace buna {
namespace {

// Copies a network layer by layer, so that others can be put in between.
class Rebuilder {
 public:
  explicit Rebuilder(int input_dim) : result_{input_dim, {}, {}} {}

  // What stands for the input from now on.
  void replace_input(int source) { input_ = source; }

  InputSpec renumbered(InputSpec input) const {
    for (InputPart& part : input) {
      for (Term& term : part) {
        term.source = term.source == Term::kNetworkInput ? input_ : new_index_[term.source];
      }
    }
    return input;
  }

  int add_dropout(InputSpec input, const DropoutSpec& dropout) {
    result_.layers.push_back({"training-dropout", std::move(input), dropout});
    return static_cast<int>(result_.layers.size()) - 1;
  }

  void add_original(LayerSpec layer, InputSpec input) {
    layer.input = std::move(input);
    new_index_.push_back(static_cast<int>(result_.layers.size()));
    result_.layers.push_back(std::move(layer));
  }

  NetworkSpec finish(const InputSpec& output) {
    result_.output = renumbered(output);
    return std::move(result_);
  }

 private:
  NetworkSpec result_;
  int input_ = Term::kNetworkInput;
  std::vector<int> new_index_;
};

}  // namespace

NetworkSpec with_dropout(const NetworkSpec& network, const DropoutSpec& dropout) {
  Rebuilder copy(network.input_dim);
  for (const LayerSpec& layer : network.layers) {
    InputSpec input = copy.renumbered(layer.input);
    const auto* plain = std::get_if<FeedForwardSpec>(&layer.kind);
    if (std::holds_alternative<LstmSpec>(layer.kind) || (plain && plain->affine)) {
      input = {{Term{copy.add_dropout(input, dropout)}}};
    }
    copy.add_original(layer, std::move(input));
  }
  return copy.finish(network.output);
}

NetworkSpec with_input_dropout(const NetworkSpec& network, const DropoutSpec& dropout) {
  Rebuilder copy(network.input_dim);
  copy.replace_input(copy.add_dropout({{Term{}}}, dropout));
  for (const LayerSpec& layer : network.layers) {
    copy.add_original(layer, copy.renumbered(layer.input));
  }
  return copy.finish(network.output);
}

void set_test_mode(NetworkSpec& network) {
  for (LayerSpec& layer : network.layers) {
    if (auto* dropout = std::get_if<DropoutSpec>(&layer.kind)) dropout->test_mode = true;
  }
}

}  // namespace buna
