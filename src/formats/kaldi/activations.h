// Kaldi's components for the activations of a feed-forward layer.
#pragma once

#include "formats/kaldi/component.h"

namespace buna::nnet3 {

struct ActivationType {
  Nonlinearity function;
  Kind kind;
  const char* role;  // in LayerSpec::kaldi_names
};

inline constexpr ActivationType kActivationTypes[] = {
    {Nonlinearity::kRelu, Kind::kRelu, "relu"},
    {Nonlinearity::kSigmoid, Kind::kSigmoid, "sigmoid"},
    {Nonlinearity::kTanh, Kind::kTanh, "tanh"},
};

// Null if the component is no activation.
inline const ActivationType* activation_type(Kind kind) {
  for (const ActivationType& type : kActivationTypes) {
    if (type.kind == kind) return &type;
  }
  return nullptr;
}

inline const ActivationType& activation_type(Nonlinearity function) {
  for (const ActivationType& type : kActivationTypes) {
    if (type.function == function) return type;
  }
  assertion_failed("every activation has a component", __FILE_NAME__, __LINE__);
}

}  // namespace buna::nnet3
