#pragma once

#include <cstdint>
#include <vector>

#include "nnet/layer_input.h"
#include "nnet/parameters.h"
#include "nnet/sequence.h"

namespace buna {

enum class Purpose {
  kScoring,
  kTraining,
  kTrainingWithFixedInput  // backward() leaves the input's derivative out
};

struct ForwardPass {
  BatchShape shape;
  // Whether the sequences go on from the last pass. That had the same sequences, and no fewer
  // steps.
  bool continued = false;
  // Device memory. Null turns dropout off; training always has it.
  const StepState* step = nullptr;
  // Makes scoring normalize by this batch, as training does.
  bool batch_statistics = false;
};

// What a SequenceLayer is made from, apart from its kind.
struct SequenceParts {
  Device& device;
  Parameters& parameters;
  Layer& layer;  // its tensors' values are taken
  LayerInput input;
  Sequence& output;
  uint64_t seed;  // tells this layer's random choices from other layers'
};

// A layer at work on a whole batch of sequences.
class SequenceLayer {
 public:
  explicit SequenceLayer(SequenceParts&& parts);
  virtual ~SequenceLayer() = default;

  // Fills the output, which has been begun.
  virtual void forward(const ForwardPass& pass) = 0;
  // Sets each parameter's gradient and tells `observer`, and adds to the gradients of the input's
  // sources. It uses up the output's gradient and what forward() kept.
  virtual void backward(const ForwardPass& pass, GradientObserver& observer) = 0;

  // Adds the derivative of RecurrentRegularizers' penalties to the output's.
  void add_penalties();

 protected:
  // Sets `out` as TreeStep::input is set.
  void read_input(View out);
  // Backward through that. `recurrent` is what met any further columns of the input's weights.
  void differentiate_input(const ForwardPass& pass, ConstView gradient, GradientObserver& observer,
                           Spliced::Piece recurrent = {});
  // Sets the gradient of weights that multiplied `x`, given that of their product.
  void differentiate_weights(const ForwardPass& pass, int form, const Spliced& x,
                             ConstView gradient, GradientObserver& observer);
  // The columns of a form that meet the layer's own earlier values, after weight dropout. Valid
  // until the next forward pass.
  ConstView recurrent_weights(const ForwardPass& pass, int form);

  Device& device_;
  Parameters& parameters_;
  Sequence& output_;
  uint64_t seed_;
  std::vector<Parameters::Stack> tensors_;  // by form

 private:
  bool drops_weights(const ForwardPass& pass) const;
  void drop_weights(const ForwardPass& pass, ConstView in, View out);

  LayerInput input_;
  bool weighs_input_;
  RecurrentRegularizers regularizers_;
  Spliced x_;
  int recurrent_form_ = -1;
  DeviceMatrix dropped_weights_;
};

}  // namespace buna
