// The layers that only classifiers have, for sparse rows, ragged sequences and images. To add one,
// write its maker and give it a row in layer_types.cc. Every kind in nnet/layers serves them too.
//
// The network sees to the options that every line of an xconfig has: name=, input= (a descriptor,
// with Sum, Append and Scale), and after the layer activation= and dropout-proportion=, unless the
// maker has taken them to do a faster job. As usual the objective is maximized, and gradients are
// sums over the minibatch.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "classify/data/sequence_batch.h"
#include "classify/value_shape.h"
#include "matrix/device_array.h"
#include "nnet/config/config_line.h"

namespace buna {

class SequenceExecutor;
class Table;
struct Network;

// The network's input or a layer's output, for one minibatch.
class Value {
 public:
  // Where a reader of the value puts its share of the gradient: view = share + beta * view. With
  // beta 0, which the first share has, the view must not be read.
  struct Share {
    View view;
    float beta;
  };

  Value(Device& device, const ValueShape& shape, bool needs_gradient)
      : shape_(shape), needs_gradient_(needs_gradient), values_(device), gradient_(device) {}

  const ValueShape& shape() const { return shape_; }
  // Makes room for a minibatch.
  View begin(int rows) {
    has_gradient_ = false;
    return values_.resize(rows, shape_.dim);
  }
  View values() const { return values_.view(); }

  // False if no parameter comes before the value. Its readers then leave their shares out.
  bool needs_gradient() const { return needs_gradient_; }
  Share gradient_share() {
    return {gradient_.resize(values().rows, shape_.dim),
            std::exchange(has_gradient_, true) ? 1.F : 0.F};
  }
  View gradient() const { return gradient_.view(); }

  // The network sets it to the layout of the layer's input before forward().
  SequenceLayout layout;

 private:
  ValueShape shape_;
  bool needs_gradient_;
  bool has_gradient_ = false;
  DeviceMatrix values_, gradient_;
};

struct ClassifierPass {
  const SequenceBatch& batch;  // the network's input, where sparse rows and ids stay
  // Device memory. Null unless the pass trains.
  const StepState* step = nullptr;
  uint64_t seed = 0;  // step->seed, for the host

  bool training() const { return step != nullptr; }
};

class ClassifierLayer {
 public:
  virtual ~ClassifierLayer() = default;

  virtual ValueShape output_shape() const = 0;
  // Whether its work goes by the longest sequence of a minibatch, so that sorting them pays.
  virtual bool pads() const { return false; }
  // Calls output.begin() and fills it.
  virtual void forward(const ClassifierPass& pass, const Value& input, Value& output) = 0;
  // Overwrites the parameters' gradients, and gives the input its share if it needs one. It may use
  // up output.gradient(). An activation that follows has overwritten output.values().
  virtual void backward(const ClassifierPass& pass, Value& input, const Value& output) = 0;
};

// Device memory that lasts as long as the network. A network that only predicts has no gradients.
struct Weights {
  View values, gradient;
};

// What a maker has to work with. Parameters are named `<layer>.<role>`, and a model that is being
// loaded supplies their values.
class LayerContext {
 public:
  virtual ~LayerContext() = default;

  virtual Device& device() const = 0;
  virtual const std::string& type() const = 0;
  virtual const std::string& name() const = 0;
  // The line's options. Those that nobody takes are refused.
  virtual Settings& settings() = 0;
  // Dense, unless the layer's type says that it takes other kinds.
  virtual const ValueShape& input() const = 0;

  // Uniform within ±init-scale * sqrt(6 / (fan_in + fan_out)), unless the line has other options.
  virtual Weights add_weights(const std::string& role, int rows, int cols, int fan_in,
                              int fan_out) = 0;
  // One row, which starts at the line's bias-mean=, or 0.
  virtual Weights add_bias(int cols) = 0;
  // Every element starts at `value`.
  virtual Weights add_constant(const std::string& role, int rows, int cols, float value) = 0;
  // Drawn as add_weights() draws, with its two dimensions as the fans.
  virtual Table& add_table(const std::string& role, int rows, int cols) = 0;
  // Layers of a language model, whose parameters have the names of their components.
  virtual SequenceExecutor& add_network(Network spec) = 0;
  // For making that spec: its seed, and ClassifierSpec::most_parameters.
  virtual uint64_t seed() const = 0;
  virtual int64_t most_parameters() const = 0;
  // Saved with the model but not trained, like running statistics. Parallel workers average it.
  virtual View add_state(const std::string& role, int rows, int cols, float value) = 0;
};

struct LayerType {
  std::string_view name;  // in an xconfig
  std::unique_ptr<ClassifierLayer> (*make)(LayerContext& context);
  bool takes_sparse_input = false;  // and ids
};

// Throws Error, listing the types, if there is none of this name.
LayerType find_layer_type(std::string_view name);

}  // namespace buna
