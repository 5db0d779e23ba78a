#include <map>
#include <variant>

#include "classify/layers/layer_makers.h"
#include "io/fields.h"

namespace buna {
namespace {

using ActivationKind = std::variant<Nonlinearity, Squashing>;

class ActivationLayer final : public ClassifierLayer {
 public:
  ActivationLayer(Device& device, const ValueShape& shape, ActivationKind kind)
      : device_(device), shape_(shape), kind_(kind) {}

  ValueShape output_shape() const override { return shape_; }

  void forward(const ClassifierPass& /*pass*/, const Value& /*input*/, Value& output) override {
    if (const auto* nonlinearity = std::get_if<Nonlinearity>(&kind_)) {
      return device_.run(Activation{*nonlinearity, 0, output.values()});
    }
    device_.run(Squash{std::get<Squashing>(kind_), output.values()});
  }

  void backward(const ClassifierPass& /*pass*/, Value& /*input*/, const Value& output) override {
    if (const auto* nonlinearity = std::get_if<Nonlinearity>(&kind_)) {
      return device_.run(
          Backward{Activation{*nonlinearity, 0, output.values(), nullptr, output.gradient()}});
    }
    device_.run(Backward{Squash{std::get<Squashing>(kind_), output.values(), output.gradient()}});
  }

 private:
  Device& device_;
  ValueShape shape_;
  ActivationKind kind_;
};

// Training scales up what it keeps, so prediction only copies.
class DropoutLayer final : public ClassifierLayer {
 public:
  DropoutLayer(Device& device, const ValueShape& shape, float proportion, uint64_t seed)
      : device_(device), shape_(shape), proportion_(proportion), seed_(seed) {}

  ValueShape output_shape() const override { return shape_; }

  void forward(const ClassifierPass& pass, const Value& input, Value& output) override {
    const View out = output.begin(input.values().rows);
    pass.training() ? mask(pass, input.values(), out) : device_.copy(input.values(), out);
  }

  void backward(const ClassifierPass& pass, Value& input, const Value& output) override {
    const auto [share, beta] = input.gradient_share();
    mask(pass, output.gradient(), beta == 0 ? share : output.gradient());
    if (beta != 0) device_.combine(output.gradient(), nullptr, 1, beta, share);
  }

 private:
  void mask(const ClassifierPass& pass, ConstView in, View out) {
    device_.run(Dropout{in, out, 1, DropoutMask::kPerElement, proportion_, true, pass.step, seed_});
  }

  Device& device_;
  ValueShape shape_;
  float proportion_;
  uint64_t seed_;
};

}  // namespace

std::unique_ptr<ClassifierLayer> make_activation(Device& device, const ValueShape& shape,
                                                 const std::string& name) {
  static const std::map<std::string, ActivationKind> kKinds = {
      {"relu", Nonlinearity::kRelu},
      {"sigmoid", Nonlinearity::kSigmoid},
      {"tanh", Nonlinearity::kTanh},
      {"selu", Squashing::kSelu},
      {"clamped-sigmoid", Squashing::kClampedSigmoid},
      {"clamped-half-tanh", Squashing::kClampedHalfTanh}};
  if (const auto kind = kKinds.find(name); kind != kKinds.end()) {
    return std::make_unique<ActivationLayer>(device, shape, kind->second);
  }
  std::string names = "linear";
  for (const auto& kind : kKinds) names += ", " + kind.first;
  fail("activation is {}, but must be one of: {}", in_quotes(name), names);
}

std::unique_ptr<ClassifierLayer> make_dropout(Device& device, const ValueShape& shape,
                                              float proportion, uint64_t seed) {
  return std::make_unique<DropoutLayer>(device, shape, proportion, seed);
}

}  // namespace buna
