#include "nnet/network.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "nnet/packing.h"

namespace buna {
namespace {

// Returns the dimension of `input`, which may read the first `layer_count` layers.
int check_input(const Network& network, const InputSpec& input, size_t layer_count) {
  int total = 0;
  for (const InputPart& part : input) {
    if (part.empty()) fail("a part of the input has no terms");
    for (const Term& term : part) {
      if (term.source < Term::kNetworkInput || term.source >= static_cast<int>(layer_count)) {
        fail("the input is not from an earlier layer");
      }
      check_range("the delay", term.delay, 0, Network::kMaxDelay);
      check_range("the scale of an input", term.scale, -OptionField::kLargest);
      const int first = network.dim(part.front().source), dim = network.dim(term.source);
      if (dim != first) fail("the terms of a sum have dimensions {} and {}", first, dim);
    }
    total += network.dim(part.front().source);
    check_range("the input dimension", total, 1, Network::kMaxDim);
  }
  if (input.empty()) fail("there is no input");
  return total;
}

void check_values(const Matrix& values, int rows, int cols) {
  if (values.rows() != rows || values.cols() != cols) {
    fail("the parameters are {} x {}, with any bias, but {} x {} are needed here", values.rows(),
         values.cols(), rows, cols);
  }
  if (!all_finite(values.view())) fail("a parameter is not finite");
}

// For a layer that comes after `index` valid ones.
LayerShape check_layer(const Network& network, const Layer& layer, size_t index) {
  check_range("the number of layers", index + 1, 1, Network::kMaxLayers);
  const int inputs = check_input(network, layer.input, index);
  check_fields(layer.kind->fields());
  LayerShape shape = layer.kind->shape(inputs);
  check_range("the dimension", shape.dim, 1, Network::kMaxDim);
  size_t count = 0;
  for (const TensorForm& form : shape.forms) count += form.count;
  if (layer.tensors.size() != count) fail("it has {} tensors, not {}", layer.tensors.size(), count);
  for_each_form(layer, shape, [&](const TensorForm& form, Span<const Tensor> tensors) {
    const int first = form.use == TensorForm::Use::kInputWeights ? inputs : 0;
    for (const Tensor& tensor : tensors) {
      with_context("component " + tensor.name, [&] {
        if (tensor.pieces.empty()) {
          check_values(tensor.values, form.rows, first + form.cols + (form.bias ? 1 : 0));
        } else {
          check_pieces(network, layer, form, tensor.pieces);
        }
        check_fields(tensor.fields());
      });
    }
  });
  return shape;
}

// `AnyTensor` is const if `network` is.
template <typename AnyTensor, typename AnyNetwork>
std::vector<AnyTensor*> list_tensors(AnyNetwork& network, bool with_statistics) {
  std::vector<AnyTensor*> list;
  for (auto& layer : network.layers) {
    for (AnyTensor& tensor : layer.tensors) {
      if (with_statistics || !tensor.is_statistics) list.push_back(&tensor);
    }
  }
  return list;
}

}  // namespace

const Term* only_term(const InputSpec& input) {
  if (input.size() != 1 || input.front().size() != 1) return nullptr;
  const Term& term = input.front().front();
  return term.delay == 0 && term.scale == 1 ? &term : nullptr;
}

int Network::add(Layer layer) {
  const LayerShape shape =
      with_context("layer " + layer.name, [&] { return check_layer(*this, layer, layers.size()); });
  layer.dim = shape.dim;
  for_each_form(layer, shape, [](const TensorForm& form, Span<Tensor> tensors) {
    for (Tensor& tensor : tensors) tensor.is_statistics = form.use == TensorForm::Use::kStatistics;
  });
  layers.push_back(std::move(layer));
  return static_cast<int>(layers.size()) - 1;
}

void Network::insert(int index, Layer layer, bool intercepts) {
  const auto renumber = [&](Term& term) {
    if (term.source >= index) ++term.source;
    if (intercepts && term.source == Term::kNetworkInput) term.source = index;
  };
  add(std::move(layer));
  std::rotate(layers.begin() + index, layers.end() - 1, layers.end());
  for (size_t i = index + 1; i < layers.size(); ++i) for_each_term(layers[i].input, renumber);
  for_each_term(output, renumber);
}

int Network::dim(const InputSpec& input) const {
  int total = 0;
  for (const InputPart& part : input) total += dim(part.front().source);
  return total;
}

int Network::context() const {
  int least = 0;
  for (const Layer& layer : layers) {
    const int own = shape(layer).context;
    if (own > 0 && (least == 0 || own < least)) least = own;
  }
  return least;
}

std::vector<Tensor*> Network::tensors() { return list_tensors<Tensor>(*this, true); }
std::vector<const Tensor*> Network::tensors() const {
  return list_tensors<const Tensor>(*this, true);
}
std::vector<Tensor*> Network::parameters() { return list_tensors<Tensor>(*this, false); }
std::vector<const Tensor*> Network::parameters() const {
  return list_tensors<const Tensor>(*this, false);
}

int64_t Network::parameter_count() const {
  int64_t count = 0;
  for (const Tensor* tensor : parameters()) count += tensor->values.view().size();
  return count;
}

void Network::validate() const {
  check_range("the input dimension", input_dim, 1, kMaxDim);
  ngrams.validate(input_dim);
  for (size_t i = 0; i < layers.size(); ++i) {
    with_context("layer " + layers[i].name, [&] { check_layer(*this, layers[i], i); });
  }
  with_context("the output", [&] { check_input(*this, output, layers.size()); });
  std::set<std::string_view> names;
  for (const Tensor* tensor : tensors()) {
    if (!names.insert(tensor->name).second) fail("two components are named {}", tensor->name);
  }
}

}  // namespace buna
