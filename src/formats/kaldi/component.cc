#include "formats/kaldi/component.h"

#include "io/fields.h"

namespace buna::nnet3 {
namespace {

constexpr Type kTypes[] = {
    {"AffineComponent", Kind::kAffine},
    {"NaturalGradientAffineComponent", Kind::kAffine, true},
    {"LinearComponent", Kind::kLinear},
    {"PerElementScaleComponent", Kind::kScale},
    {"NaturalGradientPerElementScaleComponent", Kind::kScale, true},
    {"LstmNonlinearityComponent", Kind::kLstmNonlinearity},
    {"RectifiedLinearComponent", Kind::kRelu},
    {"SigmoidComponent", Kind::kSigmoid},
    {"TanhComponent", Kind::kTanh},
    {"NormalizeComponent", Kind::kNormalize},
    {"BatchNormComponent", Kind::kBatchNorm},
    {"ElementwiseProductComponent", Kind::kProduct},
    {"BackpropTruncationComponent", Kind::kTruncation},
    {"DropoutComponent", Kind::kDropout},
    {"GeneralDropoutComponent", Kind::kDropout, false, true},
    {"NoOpComponent", Kind::kNoOp},
};

}  // namespace

void Component::set_dims_from_parameters() {
  const int rows = parameters().values.rows(), cols = parameters().values.cols();
  if (rows == 0 || cols == 0 || cols > Network::kMaxDim + 1) {
    fail("{} x {} is not a usable shape for parameters", rows, cols);
  }
  if (kind == Kind::kLstmNonlinearity) {
    input_dim = 5 * cols;
    output_dim = 2 * cols;
  } else {
    input_dim = kind == Kind::kAffine ? cols - 1 : cols;
    output_dim = kind == Kind::kScale ? cols : rows;
  }
}

const Type& type_named(std::string_view name) {
  for (const Type& type : kTypes) {
    if (type.name == name) return type;
  }
  fail("the type {} is not supported; docs/networks.md lists those that are", in_quotes(name));
}

const Type& type_of(const Component& component) {
  const bool natural_gradient = component.parameters().natural_gradient &&
                                (component.kind == Kind::kAffine || component.kind == Kind::kScale);
  for (const Type& type : kTypes) {
    if (type.kind == component.kind && type.natural_gradient == natural_gradient &&
        type.inverted == component.dropout.inverted) {
      return type;
    }
  }
  assertion_failed("every component has a type", __FILE_NAME__, __LINE__);
}

DropoutMask general_dropout_mask(int dim, int block_dim, int time_period, bool continuous) {
  if (continuous) fail("continuous dropout is not supported");
  if (block_dim == dim && time_period == 0) return DropoutMask::kPerSequence;
  if (block_dim == dim && time_period == 1) return DropoutMask::kPerElement;
  if (block_dim == 1 && time_period == 1) return DropoutMask::kPerFrame;
  fail("dropout with block-dim={} and time-period={} is not supported", block_dim, time_period);
}

}  // namespace buna::nnet3
