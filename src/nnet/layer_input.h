#pragma once

#include <vector>

#include "nnet/network.h"
#include "nnet/sequence.h"
#include "nnet/spliced.h"

namespace buna {

// Brings a layer the values that its InputSpec names, and takes their derivatives back. A source
// with no gradient gets none.
class LayerInput {
 public:
  // `sources` is the network's input, then the values of the layers so far.
  LayerInput(Device& device, const InputSpec& spec, const std::vector<Sequence*>& sources);

  int dim() const;
  std::vector<int> part_dims() const;

  // Sets `x` to the parts. Only sums are computed; the rest are views.
  void gather(Spliced& x);
  // Writes the parts side by side.
  void copy_to(View out) const;

  void add_gradient(ConstView gradient) const;
  // The same for gradient * weights, where the parts meet the first columns of `weights`.
  void add_gradient_through(ConstView gradient, ConstView weights);

 private:
  struct Source {
    Sequence* sequence;
    int delay;
    float scale;
  };
  struct Part {
    std::vector<Source> sources;
    int dim;
    DeviceMatrix sum;
  };

  void add_up(const Part& part, View out) const;
  void distribute(const Part& part, ConstView gradient) const;

  Device& device_;
  std::vector<Part> parts_;
  DeviceMatrix part_gradient_;
};

}  // namespace buna
