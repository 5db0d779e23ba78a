#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/span.h"
#include "matrix/matrix.h"
#include "matrix/packed_weights.h"
#include "nnet/config/option_fields.h"

namespace buna {

struct NaturalGradientSpec {
  int rank_in = 20;  // the only rank of a tensor that is not weights
  int rank_out = 80;
  int update_period = 4;
  float num_samples_history = 2000;
  float alpha = 4;
};

// A named matrix of a layer. It is clipped, regularized and preconditioned as one, like a trainable
// component of a Kaldi model.
struct Tensor {
  std::string name;
  Matrix values;  // as its TensorForm says
  // In their place, for the weights of a network that is ready to score; see packing.h.
  std::vector<PackedWeights> pieces = {};
  bool is_statistics = false;  // measured, and not learnt. Network::add() sets it

  float learning_rate = 0.001F;  // the factor is already in it
  float learning_rate_factor = 1;
  float max_change = 0;  // 0 is no limit
  float l2_regularize = 0;
  float orthonormal_constraint = 0;  // kept for the file; training ignores it, as Kaldi's does
  bool is_gradient = false;          // turns natural gradient off
  std::optional<NaturalGradientSpec> natural_gradient = std::nullopt;

  OptionFields fields() const;
};

// Their values, one above the other.
Matrix stacked(Span<const Tensor> tensors);

// What a kind of layer needs of `count` tensors, which it takes as one above the other.
struct TensorForm {
  enum class Use {
    kInputWeights,  // their first columns meet the layer's input, before `cols` more
    kWeights,       // the gradient is output_gradient' * input, as for those
    kScales,        // it is the column sums of output_gradient * input, element by element
    kElements,      // it has no such factors
    kStatistics     // there is none
  };

  Use use;
  int rows, cols;
  bool bias = false;  // of weights: one more column, the last
  int count = 1;

  bool is_weights() const { return use == Use::kInputWeights || use == Use::kWeights; }
};

}  // namespace buna
