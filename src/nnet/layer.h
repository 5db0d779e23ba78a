#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "nnet/layer_input.h"
#include "nnet/parameters.h"
#include "nnet/sequence.h"

namespace buna {

struct ForwardPass {
  BatchShape shape;
  // Whether the sequences go on from the last pass. That had the same sequences, and no fewer
  // steps.
  bool continued = false;
  // Device memory. Null turns dropout off; training always has it.
  const StepState* step = nullptr;
};

// What a layer is made from, apart from its own settings.
struct LayerParts {
  Device& device;
  Parameters& parameters;
  LayerInput input;
  Sequence& output;
  uint64_t seed;  // tells this layer's random choices from other layers'
};

// A layer takes a whole batch of sequences at once.
class Layer {
 public:
  explicit Layer(LayerParts&& parts)
      : device_(parts.device),
        parameters_(parts.parameters),
        input_(std::move(parts.input)),
        output_(parts.output),
        seed_(parts.seed) {}
  virtual ~Layer() = default;

  // Fills the output, which has been begun.
  virtual void forward(const ForwardPass& pass) = 0;
  // Sets the parameters' gradients and adds to those of the input's sources. It uses up the
  // output's gradient and what forward() kept. `observer` may be null.
  virtual void backward(const ForwardPass& pass, GradientObserver* observer) = 0;

 protected:
  Device& device_;
  Parameters& parameters_;
  LayerInput input_;
  Sequence& output_;
  uint64_t seed_;
};

// These take the values out of `spec`, which must outlive the layer.
std::unique_ptr<Layer> make_layer(LayerParts&& parts, FeedForwardSpec& spec);
std::unique_ptr<Layer> make_layer(LayerParts&& parts, LstmSpec& spec);
std::unique_ptr<Layer> make_layer(LayerParts&& parts, DropoutSpec& spec);

}  // namespace buna
