#include "fit/setup/memory_check.h"

#include "base/error.h"
#include "matrix/device_array.h"

namespace buna {
namespace {

// Each layer's value and derivative, the same for its input after dropout, and a recurrent layer's
// gates and cells.
int64_t floats_per_word(const Network& network, const Recipe& recipe) {
  int64_t floats = int64_t{2} * network.input_dim;
  for (const Layer& layer : network.layers) {
    const LayerShape shape = network.shape(layer);
    const bool drops = recipe.dropout > 0 && shape.weighs_input();
    floats += 2 * layer.dim + (drops ? 2 * network.dim(layer.input) : 0) +
              (shape.is_recurrent() ? shape.sums() + shape.cell_dim : 0);
  }
  return floats;
}

}  // namespace

void check_training_memory(Device& device, const Network& network, const Recipe& recipe,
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
