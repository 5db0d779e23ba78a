#include "fit/setup/memory_check.h"

#include <variant>

#include "base/error.h"
#include "matrix/device_array.h"

namespace buna {
namespace {

// Each layer's value and derivative, the same for its input after dropout, and an LSTM's gates and
// cells.
int64_t floats_per_word(const NetworkSpec& network, const Recipe& recipe) {
  int64_t floats = int64_t{2} * network.input_dim;
  for (int i = 0; i < static_cast<int>(network.layers.size()); ++i) {
    const LayerSpec& layer = network.layers[i];
    const auto* lstm = std::get_if<LstmSpec>(&layer.kind);
    const auto* plain = std::get_if<FeedForwardSpec>(&layer.kind);
    const bool drops = recipe.dropout > 0 && (lstm || (plain && plain->affine));
    floats += 2 * network.dim(i) + (drops ? 2 * network.dim(layer.input) : 0) +
              (lstm ? 5 * lstm->cell_dim : 0);
  }
  return floats;
}

}  // namespace

void check_training_memory(Device& device, const NetworkSpec& network, const Recipe& recipe,
                           int64_t minibatch_words, int32_t vocab_size) {
  const int64_t minibatch = minibatch_words * floats_per_word(network, recipe);
  // Evaluation has every word's embedding, and a full softmax its derivative too.
  const int64_t words = int64_t{recipe.num_samples > 0 ? 1 : 2} * vocab_size * network.input_dim;
  const auto megabytes = [](int64_t floats) { return floats * sizeof(float) / 1e6; };
  try {
    const DeviceArray<float> trial(device, minibatch + words);
  } catch (const Error& error) {
    fail(
        "besides the model, a minibatch of {} words needs {:.0f} MB and the vocabulary of {} needs "
        "{:.0f} MB; lower {}, or choose a smaller network ({})",
        minibatch_words, megabytes(minibatch), vocab_size, megabytes(words),
        minibatch > words ? "--minibatch-size" : "--max-words", error.what());
  }
}

}  // namespace buna
