// What a kind of layer must say of itself. Each is in a file of layers/, with a line in
// layers/registry.def. CONTRIBUTING.md shows how to add one.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "nnet/tensor.h"

namespace buna {

class Device;
class SequenceLayer;
struct SequenceParts;
struct XconfigLine;

struct LayerShape {
  static constexpr int kLeastContext = 4, kMostContext = 8192;

  int dim = 0;  // of its value
  // Weights for the input, if there are any, come first.
  std::vector<TensorForm> forms = {};
  // A recurrent layer reads its own state of so many steps ago: the first `recurrent_dim` of its
  // values, and `cell_dim` more that no other layer sees.
  int delay = 0, recurrent_dim = 0, cell_dim = 0;
  // Unless it is 0, the layer reads its position or the cells of all steps so far, which may be so
  // many at most.
  int context = 0;

  bool is_recurrent() const { return delay > 0; }
  bool weighs_input() const {
    return !forms.empty() && forms.front().use == TensorForm::Use::kInputWeights;
  }
  // The outputs of those weights.
  int sums() const { return weighs_input() ? forms.front().count * forms.front().rows : 0; }
};

// A layer's work on some states of a tree of histories, which have a row each.
class TreeStep {
 public:
  // The input times its weights, plus their bias; or else the input. It may be overwritten. In a
  // layer that is not recurrent and has as many values, it is the same memory as `values`.
  View input;
  View values, cells;           // to be filled
  View earlier, earlier_cells;  // the recurrent state; may be overwritten

  // For a layer with a context. Row r has positions[r] steps before it. Those and its own are the
  // rows states[offsets[r]] to states[offsets[r + 1] - 1] of `all_cells`.
  struct Lineages {
    const int32_t *positions = nullptr, *offsets = nullptr, *states = nullptr;
  } lineages;
  ConstView all_cells;

  virtual Device& device() = 0;
  // For the tensors of LayerShape::forms[form]. Input weights add the product with their last
  // columns to `out`. Other weights overwrite it with their product and bias.
  virtual void multiply(int form, ConstView x, View out) = 0;
  // Those that are not weights.
  virtual View elements(int form) = 0;
  // Undefined, and valid until the next call.
  virtual View scratch(int rows, int cols) = 0;

 protected:
  ~TreeStep() = default;
};

// A kind of layer with its options. It holds no tensors, and is constant once a Layer has it.
class LayerKind {
 public:
  struct Names {
    std::string_view stored;              // in files
    std::vector<std::string_view> types;  // of the xconfig lines that make it
    // Unless it is empty, `X-<stage>-layer` is an `X-layer` followed by this kind.
    std::string_view stage = {};
  };

  virtual ~LayerKind() = default;

  virtual Names names() const = 0;
  // Takes its options from a line, and returns the tensors that training starts from.
  virtual std::vector<Tensor> configure(XconfigLine& line) = 0;
  // All its options.
  virtual OptionFields fields() const = 0;
  // Each option is within its range. Throws Error if they do not go together.
  virtual LayerShape shape(int input_dim) const = 0;

  // Its forward and backward passes over whole sequences. It must outlive them.
  virtual std::unique_ptr<SequenceLayer> for_sequences(SequenceParts&& parts) const = 0;
  virtual void step(TreeStep& states) const = 0;
};

// A new one of each, with default options.
std::vector<std::shared_ptr<LayerKind>> all_layer_kinds();

}  // namespace buna
