// Affine transform, activation and renormalization, all in one buffer.
#include "nnet/layer.h"
#include "nnet/self_repair.h"

namespace buna {
namespace {

Summand slope_of(Nonlinearity nonlinearity) {
  return nonlinearity == Nonlinearity::kRelu      ? Summand::kReluSlope
         : nonlinearity == Nonlinearity::kSigmoid ? Summand::kSigmoidSlope
                                                  : Summand::kTanhSlope;
}

class FeedForwardLayer final : public Layer {
 public:
  FeedForwardLayer(LayerParts&& parts, FeedForwardSpec& spec)
      : Layer(std::move(parts)),
        nonlinearity_(nonlinearity_of(spec)),
        target_rms_(spec.target_rms.value_or(0)),
        row_scales_(device_),
        repairer_(
            device_, parameters_,
            {{nonlinearity_, spec.activation ? spec.activation->self_repair : SelfRepairSpec()}},
            output_.dim(), SlopeStatistics::kNoGroup) {
    x_.ones = spec.has_bias;
    if (spec.affine) {
      weights_ =
          parameters_.add({&*spec.affine, 1}, ParameterGroup::Kind::kAffine, input_.part_dims());
    }
  }

  void forward(const ForwardPass& pass) override {
    if (weights_.values.empty()) {
      input_.copy_to(output_.values());
    } else {
      input_.gather(x_);
      apply_weights(device_, x_, weights_.values, output_.values());
    }
    if (target_rms_ != 0) row_scales_.resize(pass.shape.positions());
    if (activates()) device_.run(activation());
  }

  void backward(const ForwardPass& pass, GradientObserver* observer) override {
    const View gradient = output_.gradient();
    if (activates()) {
      Activation op = activation();
      repairer_.observe(0, {slope_of(nonlinearity_), op.values, {}, {}, 1, op.row_scales});
      op.gradient = gradient;
      op.repair = repairer_.terms(pass.step, seed_).data;
      device_.run(Backward{op});
    }
    if (weights_.values.empty()) return input_.add_gradient(gradient);
    input_.add_gradient_through(gradient, weights_.values);
    outer_products(device_, gradient, x_, weights_.gradient);
    if (observer) observer->gradient_ready(weights_.first_group, x_, gradient);
  }

 private:
  bool activates() const { return nonlinearity_ != Nonlinearity::kNone || target_rms_ != 0; }
  Activation activation() const {
    return {nonlinearity_, target_rms_, output_.values(), row_scales_.data()};
  }

  Nonlinearity nonlinearity_;
  float target_rms_;
  Parameters::Stack weights_;
  Spliced x_;
  DeviceArray<float> row_scales_;
  SelfRepairer repairer_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(LayerParts&& parts, FeedForwardSpec& spec) {
  return std::make_unique<FeedForwardLayer>(std::move(parts), spec);
}

}  // namespace buna
