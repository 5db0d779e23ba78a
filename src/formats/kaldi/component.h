// One component of a Kaldi model, and its form in a model file.
#pragma once

#include <string>
#include <string_view>

#include "io/kaldi/kaldi_reader.h"
#include "io/kaldi/kaldi_writer.h"
#include "nnet/layers/batch_norm.h"
#include "nnet/layers/dropout.h"
#include "nnet/layers/self_repair.h"

namespace buna::nnet3 {

enum class Kind {
  kAffine,
  kLinear,
  kScale,
  kLstmNonlinearity,
  kRelu,
  kSigmoid,
  kTanh,
  kNormalize,
  kBatchNorm,
  kProduct,
  kTruncation,
  kDropout,
  kNoOp,
};

inline bool is_trainable(Kind kind) { return kind <= Kind::kLstmNonlinearity; }

struct ActivationType {
  Nonlinearity function;
  Kind kind;
  const char* role;  // in Layer::kaldi_names
};
inline constexpr ActivationType kActivationTypes[] = {
    {Nonlinearity::kRelu, Kind::kRelu, "relu"},
    {Nonlinearity::kSigmoid, Kind::kSigmoid, "sigmoid"},
    {Nonlinearity::kTanh, Kind::kTanh, "tanh"}};

// Each kind uses only some of the settings.
struct Component {
  std::string name;
  Kind kind = Kind::kNoOp;
  int input_dim = 0, output_dim = 0;
  // A network lends its parameters for writing, so that they are not copied.
  Tensor owned;
  const Tensor* borrowed = nullptr;
  SelfRepairSpec self_repair[5];  // an activation has only the first
  float target_rms = 1;
  Truncation truncation;
  BatchNormKind batch_norm;  // its statistics are in place of parameters
  DropoutKind dropout;
  bool test_mode = false;  // as Layer::kaldi_test_mode

  const Tensor& parameters() const { return borrowed ? *borrowed : owned; }
  // Sets the dimensions of a trainable component.
  void set_dims_from_parameters();
};

// One of Kaldi's classes of component.
struct Type {
  std::string_view name;
  Kind kind;
  bool natural_gradient = false;
  bool inverted = false;
};

// Refuses a name that is not supported.
const Type& type_named(std::string_view name);
const Type& type_of(const Component& component);

// The mask of Kaldi's GeneralDropoutComponent with these options.
DropoutMask general_dropout_mask(int dim, int block_dim, int time_period, bool continuous);

// From `<Type>` to `</Type>`. Diagnostic statistics are dropped, and written as zeros.
Component read_component(KaldiReader& reader, const std::string& name);
void write_component(KaldiWriter& writer, Component component);

}  // namespace buna::nnet3
