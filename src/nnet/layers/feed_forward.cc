#include "nnet/layers/feed_forward.h"

#include "io/fields.h"
#include "nnet/config/xconfig_line.h"
#include "nnet/sequence_layer.h"

namespace buna {
namespace {

Summand slope_of(Nonlinearity nonlinearity) {
  return nonlinearity == Nonlinearity::kRelu      ? Summand::kReluSlope
         : nonlinearity == Nonlinearity::kSigmoid ? Summand::kSigmoidSlope
                                                  : Summand::kTanhSlope;
}

// All three stages work in one buffer.
class FeedForwardLayer final : public SequenceLayer {
 public:
  FeedForwardLayer(SequenceParts&& parts, const FeedForwardKind& kind)
      : SequenceLayer(std::move(parts)),
        kind_(kind),
        row_scales_(device_),
        repairer_(device_, parameters_, {{kind.nonlinearity, kind.self_repair}}, output_.dim(),
                  SlopeStatistics::kNoGroup) {}

  void forward(const ForwardPass& pass) override {
    read_input(output_.values());
    if (kind_.target_rms) row_scales_.resize(pass.shape.positions());
    if (kind_.activates()) device_.run(activation());
  }

  void backward(const ForwardPass& pass, GradientObserver& observer) override {
    if (kind_.activates()) {
      Activation op = activation();
      repairer_.observe(0, {slope_of(kind_.nonlinearity), op.values, {}, {}, 1, op.row_scales});
      op.gradient = output_.gradient();
      op.repair = repairer_.terms(pass.step, seed_).data;
      device_.run(Backward{op});
    }
    differentiate_input(pass, output_.gradient(), observer);
  }

 private:
  Activation activation() const {
    return {kind_.nonlinearity, kind_.target_rms.value_or(0), output_.values(), row_scales_.data()};
  }

  const FeedForwardKind& kind_;
  DeviceArray<float> row_scales_;
  SelfRepairer repairer_;
};

Tensor new_transform(XconfigLine& line, bool alone) {
  Settings& settings = line.settings;
  if (line.type == "linear-component") {
    settings.add_defaults(Settings("max-change=0.75"));
    const int dim = settings.require_dim("dim");
    line.check_size(line.input_dim, dim);
    return line.named("", new_linear(settings, line.input_dim, dim, line.random), Settings());
  }
  const bool is_output = line.type == "output-layer";
  if (is_output && line.name != "output") fail("the output layer must have name=output");
  if (is_output && settings.take("include-log-softmax", true)) {
    fail("the output is an embedding, not a distribution: add include-log-softmax=false");
  }
  const Settings options = line.nested(
      "ng-affine-options", "",
      settings.take_group("l2-regularize learning-rate-factor max-change param-stddev bias-stddev "
                          "bias-mean orthonormal-constraint"),
      is_output ? "max-change=1.5 param-stddev=0 bias-stddev=0" : "max-change=0.75");
  return line.affine(alone ? "" : ".affine", options, line.input_dim, settings.require_dim("dim"));
}

}  // namespace

LayerKind::Names FeedForwardKind::names() const {
  return {"feed-forward",
          {"affine-layer", "relu-layer", "sigmoid-layer", "tanh-layer", "squared-relu-layer",
           "affine-renorm-layer", "relu-renorm-layer", "sigmoid-renorm-layer", "tanh-renorm-layer",
           "output-layer", "linear-component", "renorm-component", "no-op-component"}};
}

std::vector<Tensor> FeedForwardKind::configure(XconfigLine& line) {
  const std::string_view type = line.type;
  std::vector<Tensor> tensors;
  if (type != "renorm-component" && type != "no-op-component") {
    tensors.push_back(new_transform(line, type == "affine-layer" && !line.has_stages));
    outputs = tensors.front().values.rows();
    has_bias = type != "linear-component";
  }
  if (starts_with(type, "relu")) nonlinearity = Nonlinearity::kRelu;
  if (starts_with(type, "sigmoid")) nonlinearity = Nonlinearity::kSigmoid;
  if (starts_with(type, "tanh")) nonlinearity = Nonlinearity::kTanh;
  if (nonlinearity != Nonlinearity::kNone) self_repair = take_self_repair(line.settings, 1e-5F);
  if (starts_with(type, "squared-relu"))
    nonlinearity = Nonlinearity::kSquaredRelu;  // no self-repair
  if (type.find("renorm") != type.npos) target_rms = line.settings.take("target-rms", 1.0F);
  return tensors;
}

OptionFields FeedForwardKind::fields() const {
  OptionFields all{{"dim", &outputs, 0, Network::kMaxDim},
                   {"bias", &has_bias},
                   {"nonlinearity", &nonlinearity},
                   {"target-rms", &target_rms, OptionField::kAboveZero}};
  self_repair.add_fields("", all);
  return all;
}

LayerShape FeedForwardKind::shape(int input_dim) const {
  if (outputs == 0) return {input_dim};
  return {outputs, {{TensorForm::Use::kInputWeights, outputs, 0, has_bias}}};
}

std::unique_ptr<SequenceLayer> FeedForwardKind::for_sequences(SequenceParts&& parts) const {
  return std::make_unique<FeedForwardLayer>(std::move(parts), *this);
}

void FeedForwardKind::step(TreeStep& states) const {
  if (!activates()) return;
  float* row_scales = states.scratch(1, states.values.rows).data;
  states.device().run(Activation{nonlinearity, target_rms.value_or(0), states.values, row_scales});
}

std::shared_ptr<LayerKind> new_feed_forward() { return std::make_shared<FeedForwardKind>(); }

}  // namespace buna
