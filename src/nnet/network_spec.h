// A network as plain host data: its layers, their settings and their parameters. Model files and
// xconfig are read into this form, and Network runs it on a device.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "matrix/matrix.h"
#include "matrix/operations.h"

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

// If `input` is one value as it stands, with no delay or scale, its term. Otherwise null.
const Term* only_term(const InputSpec& input);

struct NaturalGradientSpec {
  int rank_in = 20;  // the only rank of a component that is not affine
  int rank_out = 80;
  int update_period = 4;
  float num_samples_history = 2000;
  float alpha = 4;
};

// Parameters that are clipped, regularized and preconditioned together: one trainable component of
// a Kaldi model.
struct ComponentSpec {
  std::string name;
  // Affine: outputs x (inputs + 1), the bias being the last column. Linear: outputs x inputs.
  // Peepholes: 3 x cells, or 1 x cells for each gate.
  Matrix values;
  float learning_rate = 0.001F;  // the factor is already in it
  float learning_rate_factor = 1;
  float max_change = 0;  // 0 is no limit
  float l2_regularize = 0;
  float orthonormal_constraint = 0;  // kept for the file; training ignores it, as Kaldi's does
  bool is_gradient = false;          // turns natural gradient off
  std::optional<NaturalGradientSpec> natural_gradient;
};

// Nudges units whose mean slope is outside [lower, upper]. Unset thresholds have the defaults of
// the nonlinearity: 0.05 and 0.95 for ReLU, 0.05 for sigmoid, 0.2 for tanh.
struct SelfRepairSpec {
  float scale = 0;
  std::optional<float> lower_threshold, upper_threshold;
};

struct ActivationSpec {
  Nonlinearity kind = Nonlinearity::kRelu;
  SelfRepairSpec self_repair;
};

// Affine transform, activation and renormalization, in that order and each optional. With none of
// them the layer passes its input on, which makes a residual sum a layer.
struct FeedForwardSpec {
  std::optional<ComponentSpec> affine;
  bool has_bias = true;
  std::optional<ActivationSpec> activation;
  std::optional<float> target_rms;
};

inline Nonlinearity nonlinearity_of(const FeedForwardSpec& spec) {
  return spec.activation ? spec.activation->kind : Nonlinearity::kNone;
}

// After Merity and others, 2018. They act only in training, and model files do not hold them.
struct LstmRegularizers {
  float weight_dropout = 0;  // of the recurrent weights, one mask a minibatch; times dropout_scale
  // Each position's loss gains these times the mean square of its output, and of that output's
  // change from the step before.
  float activation_penalty = 0, temporal_penalty = 0;
};

// Kaldi's four LSTM layers: fast or not, projected or not. Gates are in the order i, f, g, o, and
// take the layer's input followed by the recurrent value.
struct LstmSpec {
  // Fast layers have one component for all gates and one for all peepholes, and truncate the cell
  // and the recurrent value together, after the output is made. The others have a component for
  // each gate and peephole, and truncate the cell alone, before the output gate.
  bool fast = true;
  int cell_dim = 0;
  int recurrent_dim = 0;                    // the leading outputs that feed back
  int delay = 1;                            // positive
  std::vector<ComponentSpec> gates;         // 1, or i, f, g, o
  std::vector<ComponentSpec> peepholes;     // 1, or i, f, o
  std::optional<ComponentSpec> projection;  // affine
  Truncation cell_truncation;
  Truncation recurrent_truncation;  // equals cell_truncation in a fast layer
  SelfRepairSpec self_repair[5];    // i, f, g, o, tanh(c)
  LstmRegularizers regularizers;
};

struct DropoutSpec {
  DropoutMask mask = DropoutMask::kPerElement;
  float proportion = 0.5F;
  // True: training divides what it keeps by 1 - proportion, and scoring does nothing.
  // False: training only masks, and scoring multiplies by 1 - proportion.
  bool inverted = false;
  // Kaldi's lattice programs and Vosk drop values while they score, unless the file says this.
  bool test_mode = false;
};

struct KaldiNames {
  std::string node, component;
};

struct LayerSpec {
  std::string name;
  InputSpec input;
  std::variant<FeedForwardSpec, LstmSpec, DropoutSpec> kind;
  // What the model file called the pieces of this layer, by role. Others are named after the layer.
  std::map<std::string, KaldiNames> kaldi_names = {};
};

struct NetworkSpec {
  static constexpr int kMaxDim = 1 << 20;
  static constexpr int kMaxDelay = 1000;
  static constexpr int kMaxLayers = 1000;

  int input_dim = 0;
  std::vector<LayerSpec> layers;  // each reads only the input and the layers before it
  InputSpec output;

  // The dimension of a layer's value, or of the input for Term::kNetworkInput.
  int dim(int source) const;
  int dim(const InputSpec& input) const;
  int output_dim() const { return dim(output); }

  // Every trainable component, layer by layer. An LSTM's are its gates, peepholes and projection.
  std::vector<ComponentSpec*> components();
  std::vector<const ComponentSpec*> components() const;
  int64_t parameter_count() const;

  // Throws Error, naming the layer, if shapes disagree or a setting is out of range.
  void validate() const;
  // The same for one layer, given that those before it are valid.
  void validate_layer(int index) const;
};

}  // namespace buna
