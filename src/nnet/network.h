// A network as host data: its layers, with their kinds, inputs and tensors. Every format is read
// into this form, and both executors run it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/span.h"
#include "nnet/input_ngrams.h"
#include "nnet/layer_kind.h"

namespace buna {

// `scale` times the value that `source` had `delay` steps ago; zeros before the first step.
struct Term {
  static constexpr int kNetworkInput = -1;
  int source = kNetworkInput;  // or the index of an earlier layer
  int delay = 0;
  float scale = 1;
};
// A sum of terms of one dimension.
using InputPart = std::vector<Term>;
// Parts side by side.
using InputSpec = std::vector<InputPart>;

// Calls visit(term) on each. `input` may be const.
template <typename AnyInput, typename Visit>
void for_each_term(AnyInput& input, const Visit& visit) {
  for (auto& part : input) {
    for (auto& term : part) visit(term);
  }
}

// If `input` is one value as it stands, with no delay or scale, its term. Otherwise null.
const Term* only_term(const InputSpec& input);

// After Merity and others, 2018. They act only in training, and model files do not hold them.
struct RecurrentRegularizers {
  float weight_dropout = 0;  // of the recurrent weights, one mask a minibatch; times dropout_scale
  // Each position's loss gains these times the mean square of its output, and of that output's
  // change from the step before.
  float activation_penalty = 0, temporal_penalty = 0;
};

struct KaldiNames {
  std::string node, component;
};

struct Layer {
  std::string name;
  InputSpec input;
  std::shared_ptr<const LayerKind> kind;
  std::vector<Tensor> tensors = {};  // in the order of its shape's forms
  int dim = 0;                       // of its value. Network::add() sets it
  RecurrentRegularizers regularizers = {};

  // Only for Kaldi's files. What one called the pieces of this layer, by role; others are named
  // after the layer.
  std::map<std::string, KaldiNames> kaldi_names = {};
  // Kaldi's lattice programs and Vosk score as if they were training, unless the file says this.
  // It also fixes batch normalization's statistics.
  bool kaldi_test_mode = false;

  // Null if it is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return dynamic_cast<const Kind*>(kind.get());
  }
};

// Calls visit(form, the layer's tensors of that form). `layer` may be const.
template <typename AnyLayer, typename Visit>
void for_each_form(AnyLayer& layer, const LayerShape& shape, const Visit& visit) {
  auto* first = layer.tensors.data();
  for (const TensorForm& form : shape.forms) {
    visit(form, Span(first, form.count));
    first += form.count;
  }
}

struct Network {
  static constexpr int kMaxDim = 1 << 20;
  static constexpr int kMaxDelay = 1000;
  static constexpr int kMaxLayers = 1000;

  int input_dim = 0;
  std::vector<Layer> layers = {};  // each reads only the input and the layers before it
  InputSpec output = {};
  InputNgrams ngrams = {};  // who gives the network its input adds these

  // Returns its index. Throws Error as validate() does.
  int add(Layer layer);

  // As add(), but before the layer `index`. The later ones read what they did, or with `intercepts`
  // the new layer in place of the network's input.
  void insert(int index, Layer layer, bool intercepts = false);

  // The dimension of a layer's value, or of the input for Term::kNetworkInput.
  int dim(int source) const { return source < 0 ? input_dim : layers[source].dim; }
  int dim(const InputSpec& input) const;
  int output_dim() const { return dim(output); }
  LayerShape shape(const Layer& layer) const { return layer.kind->shape(dim(layer.input)); }

  // The most steps that a history may have, or 0 for any number; see LayerShape::context.
  int context() const;

  // Layer by layer.
  std::vector<Tensor*> tensors();
  std::vector<const Tensor*> tensors() const;
  // Those that are not statistics.
  std::vector<Tensor*> parameters();
  std::vector<const Tensor*> parameters() const;
  int64_t parameter_count() const;  // unless they are packed

  // Throws Error, naming the layer, if shapes disagree or a setting is out of range.
  void validate() const;
};

}  // namespace buna
