// A packed network may come from a file, so nothing that scoring relies on is taken on trust.
#include "base/error.h"
#include "formats/packed/packed_model.h"

namespace buna {
namespace {

void require(bool condition, const char* what) {
  if (!condition) fail("{} is not valid", what);
}

bool is_dim(int64_t dim) { return dim >= 1 && dim <= NetworkSpec::kMaxDim; }

// Returns the dimension of `part`, which may read the first `layer_count` layers.
int check_part(const PackedNetwork& network, const InputPart& part, int layer_count) {
  require(!part.empty(), "a sum");
  for (const Term& term : part) {
    require(term.source >= Term::kNetworkInput && term.source < layer_count, "a source");
    require(term.delay >= 0 && term.delay <= NetworkSpec::kMaxDelay, "a delay");
    require(network.dim(term.source) == network.dim(part.front().source), "a sum");
  }
  return network.dim(part.front().source);
}

void check_recurrence(const PackedRecurrence& lstm, int gates, int dim) {
  require(lstm.delay >= 1 && lstm.delay <= NetworkSpec::kMaxDelay, "the delay");
  require(gates == lstm.weights.outputs && gates == 4 * lstm.cells(), "the number of gates");
  const int fed_back = lstm.weights.inputs;
  if (lstm.projection) {
    require(lstm.projection->inputs == lstm.cells() && lstm.projection->outputs == dim &&
                fed_back >= 1 && fed_back <= dim,
            "the projection's shape");
  } else {
    require(lstm.cells() == dim && fed_back == dim, "the number of cells");
  }
}

void check_layer(const PackedNetwork& network, int index) {
  const PackedLayer& layer = network.layers[index];
  require(is_dim(layer.dim), "the dimension");
  int inputs = 0;
  for (const InputPart& part : layer.input) {
    require(is_dim(inputs += check_part(network, part, index)), "the input dimension");
  }
  require(!layer.affine || layer.affine->inputs == inputs, "the input dimension");
  const int sums = layer.affine ? layer.affine->outputs : inputs;
  for (const WordProduct& product : layer.word_products) {
    require(layer.affine && product.weights.inputs == check_part(network, product.terms, 0) &&
                product.weights.outputs == sums,
            "a word product's shape");
  }
  if (!layer.recurrence) return require(sums == layer.dim, "the dimension");
  require(layer.affine && layer.nonlinearity == Nonlinearity::kNone && layer.target_rms == 0,
          "the kind of layer");
  check_recurrence(*layer.recurrence, sums, layer.dim);
}

}  // namespace

void PackedNetwork::validate() const {
  require(is_dim(input_dim), "the input dimension");
  require(!layers.empty() && layers.size() <= NetworkSpec::kMaxLayers + 1, "the number of layers");
  for (int i = 0; i < static_cast<int>(layers.size()); ++i) {
    with_context(fmt::format("layer {}", i), [&] { check_layer(*this, i); });
  }
  require(layers.back().dim == input_dim, "the output dimension");
}

}  // namespace buna
