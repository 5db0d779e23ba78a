#include "nnet/layers/batch_norm.h"

#include "nnet/config/xconfig_line.h"
#include "nnet/sequence_layer.h"

namespace buna {
namespace {

constexpr int kWorkRows = 6;
// The share of the statistics that the latest minibatch has.
constexpr float kRunningRate = 0.1F;

// Without its input and output. `work` has kWorkRows rows.
BatchNorm batch_norm_operation(Device& device, const BatchNormKind& kind, View statistics,
                               View work) {
  device.fill(work.row_range(0, 1), kind.target_rms);
  device.fill(work.row_range(1, 1), 0);
  BatchNorm op;
  op.scale = work.row_range(0, 1);
  op.shift = work.row_range(1, 1);
  op.epsilon = kind.epsilon;
  op.running = statistics;
  op.training = false;
  op.statistics = work.row_range(2, 2);
  op.scale_gradient = work.row_range(4, 1);
  op.shift_gradient = work.row_range(5, 1);
  return op;
}

class BatchNormLayer final : public SequenceLayer {
 public:
  BatchNormLayer(SequenceParts&& parts, const BatchNormKind& kind, bool fixed)
      : SequenceLayer(std::move(parts)),
        kind_(kind),
        fixed_(fixed),
        values_(device_),
        work_(device_, kWorkRows, output_.dim()),
        op_(batch_norm_operation(device_, kind, tensors_.front().values, work_.view())) {
    op_.running_rate = parameters_.trainable() ? kRunningRate : 0;
  }

  void forward(const ForwardPass& pass) override {
    read_input(values_.resize(pass.shape.positions(), output_.dim()));
    op_.input = values_.view();
    op_.output = output_.values();
    op_.training = !fixed_ && (pass.batch_statistics || (pass.step && parameters_.trainable()));
    device_.run(op_);
  }

  void backward(const ForwardPass& pass, GradientObserver& observer) override {
    const View gradient = op_.input_gradient = op_.output_gradient = output_.gradient();
    if (op_.training) {
      device_.run(Backward{op_});
    } else {
      const ConstView inverse_deviations{op_.statistics.row(1), gradient.rows, gradient.cols, 0};
      device_.run(Multiply{gradient, inverse_deviations, kind_.target_rms, gradient});
    }
    differentiate_input(pass, gradient, observer);
  }

 private:
  const BatchNormKind& kind_;
  bool fixed_;  // whether training too goes by the stored statistics
  DeviceMatrix values_, work_;
  BatchNorm op_;
};

}  // namespace

void BatchNormKind::take_options(Settings& settings) {
  epsilon = settings.take("epsilon", epsilon);
  target_rms = settings.take("target-rms", target_rms);
}

std::vector<Tensor> BatchNormKind::configure(XconfigLine& line) {
  take_options(line.settings);
  return {{line.name, Matrix(3, line.input_dim)}};
}

OptionFields BatchNormKind::fields() const {
  return {{"epsilon", &epsilon, OptionField::kAboveZero},
          {"target-rms", &target_rms, OptionField::kAboveZero}};
}

LayerShape BatchNormKind::shape(int input_dim) const {
  return {input_dim, {{TensorForm::Use::kStatistics, 3, input_dim}}};
}

std::unique_ptr<SequenceLayer> BatchNormKind::for_sequences(SequenceParts&& parts) const {
  const Layer& layer = parts.layer;
  const bool fixed = layer.kaldi_test_mode || layer.tensors.front().learning_rate_factor == 0;
  return std::make_unique<BatchNormLayer>(std::move(parts), *this, fixed);
}

void BatchNormKind::step(TreeStep& states) const {
  BatchNorm op = batch_norm_operation(states.device(), *this, states.elements(0),
                                      states.scratch(kWorkRows, states.values.cols));
  op.input = states.input;
  op.output = states.values;
  states.device().run(op);
}

std::shared_ptr<LayerKind> new_batch_norm() { return std::make_shared<BatchNormKind>(); }

}  // namespace buna
