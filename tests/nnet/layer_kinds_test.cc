#include "nnet/sequence_executor.h"

#include <functional>
#include <string>
#include <vector>

#include "nnet/config/xconfig.h"
#include "nnet/training_dropout.h"
#include "support/devices.h"
#include "support/random_matrix.h"

namespace buna {
namespace {

constexpr int kDim = 5;
constexpr BatchShape kShape{6, 3};

constexpr const char* kBranchingLayers =
    "tanh-layer name=a dim=5\n"
    "tanh-layer name=b dim=4 input=Append(input, Sum(a, IfDefined(Offset(input, -1))))\n";

// Truncation and self-repair change the gradient on purpose, so they are off.
std::string lstm(const std::string& kind, const std::string& options) {
  const bool fast = kind[0] == 'f';
  return kind + " name=a cell-dim=7 clipping-threshold=0 zeroing-threshold=0 " + options +
         (fast ? " lstm-nonlinearity-options='self-repair-scale=0'\n"
               : " self-repair-scale-nonlinearity=0\n");
}

std::vector<std::string> layer_configs() {
  const std::string projected = "recurrent-projection-dim=3 non-recurrent-projection-dim=2";
  const std::string spliced = " input=Append(0, IfDefined(-2))";
  return {
      "affine-layer name=a dim=6 input=Append(0, IfDefined(-1), Scale(0.5, IfDefined(-3)))\n",
      "affine-layer name=a dim=6 input=Append(0, IfDefined(-9))\n",
      "linear-component name=a dim=4\n",
      "relu-layer name=a dim=9\n",
      "relu-renorm-layer name=a dim=9 target-rms=0.5\n",
      "sigmoid-renorm-layer name=a dim=9\n",
      "tanh-layer name=a dim=9\n",
      "renorm-component name=a\n",
      "dropout-layer name=a dropout-proportion=0.3\n",
      "dropout-layer name=a dropout-proportion=0.3 dropout-per-dim=true\n",
      "tanh-layer name=a dim=5\nno-op-component name=b input=Sum(a, Scale(2, input))\n",
      kBranchingLayers,
      lstm("fast-lstm-layer", ""),
      lstm("fast-lstm-layer", "delay=-2 decay-time=10" + spliced),
      lstm("fast-lstmp-layer", projected + " decay-time=10"),
      lstm("lstm-layer", "decay-time=10" + spliced),
      lstm("lstmp-layer", projected + " delay=-3 decay-time=10"),
  };
}

Network network_around(const std::string& layers) {
  return parse_xconfig(
      "input dim=5 name=input\n" + layers +
          "output-layer name=output dim=5 include-log-softmax=false param-stddev=0.5\n",
      "test", 1);
}

class NetworkTest : public DeviceTest {
 protected:
  Matrix forward(SequenceExecutor& network, const Matrix& input, const ForwardPass& pass) {
    device().upload(network.begin(pass), input.view());
    return download(device(), network.forward());
  }

  // Compares each gradient with a central difference along a random direction.
  void check_gradients(const Network& spec,
                       const std::function<double(const Matrix&)>& penalty = {}) {
    Random random(2);
    DeviceArray<StepState> step(device());
    step.upload_one({7});
    const ForwardPass pass{kShape, false, step.data()};
    SequenceExecutor network(device(), spec, Purpose::kTraining);
    const Matrix input = gaussian_matrix(kShape.positions(), kDim, random);
    const Matrix weights = gaussian_matrix(kShape.positions(), kDim, random);
    const auto objective = [&](const Matrix& x) {
      const Matrix output = forward(network, x, pass);
      return inner_product(output, weights) - (penalty ? penalty(output) : 0);
    };
    objective(input);
    device().upload(network.output_gradient(), weights.view());
    const Matrix input_gradient = download(device(), network.backward(nullptr));

    const auto check = [&](const Matrix& gradient, const Matrix& at, const auto& objective_at) {
      constexpr double kStep = 1e-3;
      const Matrix direction = gaussian_matrix(at.rows(), at.cols(), random);
      const double slope =
          (objective_at(plus(at, kStep, direction)) - objective_at(plus(at, -kStep, direction))) /
          (2 * kStep);
      EXPECT_GT(norm(gradient), 0.01);
      EXPECT_NEAR(inner_product(gradient, direction), slope, 3e-3 * norm(gradient) + 1e-3);
    };
    check(input_gradient, input, objective);
    for (const ParameterGroup& group : network.parameters().groups()) {
      SCOPED_TRACE(group.settings->name);
      const Matrix values = download(device(), group.values);
      check(download(device(), group.gradient), values, [&](const Matrix& moved) {
        device().upload(group.values, moved.view());
        return objective(input);
      });
      device().upload(group.values, values.view());
    }
  }
};

TEST_P(NetworkTest, EveryLayerHasTheNumericalGradient) {
  for (const std::string& layers : layer_configs()) {
    SCOPED_TRACE(layers);
    check_gradients(network_around(layers));
  }
}

TEST_P(NetworkTest, SequencesCanBeTakenInParts) {
  for (const std::string& layers : layer_configs()) {
    SCOPED_TRACE(layers);
    Random random(3);
    SequenceExecutor network(device(), network_around(layers), Purpose::kScoring);
    const Matrix input = gaussian_matrix(kShape.positions(), kDim, random);
    const Matrix whole = forward(network, input, {kShape});
    int row = 0;
    for (const int steps : {2, 2, 1, 1}) {
      const BatchShape shape{steps, kShape.sequences};
      const Matrix part(input.view().row_range(row, shape.positions()));
      EXPECT_LT(relative_error(forward(network, part, {shape, row > 0}),
                               Matrix(whole.view().row_range(row, shape.positions()))),
                1e-5);
      row += shape.positions();
    }
  }
}

TEST_P(NetworkTest, TrainingDropoutActsOnlyInTraining) {
  const Network plain = network_around(kBranchingLayers);
  const Network dropping = with_dropout(plain, DropoutKind(DropoutMask::kPerElement, 0.4F, true));
  check_gradients(dropping);

  Random random(4);
  const Matrix input = gaussian_matrix(kShape.positions(), kDim, random);
  SequenceExecutor without(device(), plain, Purpose::kScoring);
  SequenceExecutor with(device(), dropping, Purpose::kScoring);
  const Matrix expected = forward(without, input, {kShape});
  EXPECT_LT(relative_error(forward(with, input, {kShape}), expected), 1e-6);
  DeviceArray<StepState> step(device());
  step.upload_one({});
  EXPECT_GT(relative_error(forward(with, input, {kShape, false, step.data()}), expected), 0.1);
}

TEST_P(NetworkTest, WordAndWeightDropoutActOnlyInTraining) {
  const Network plain = network_around(lstm("fast-lstm-layer", "input=Append(0, IfDefined(-1))"));
  Network weights = plain;
  weights.layers[0].regularizers.weight_dropout = 0.5F;
  Random random(5);
  const Matrix input = gaussian_matrix(kShape.positions(), kDim, random);
  SequenceExecutor without(device(), plain, Purpose::kScoring);
  const Matrix expected = forward(without, input, {kShape});
  DeviceArray<StepState> step(device());
  step.upload_one({});
  for (const Network& spec :
       {weights, with_input_dropout(plain, DropoutKind(DropoutMask::kPerFrame, 0.4F, true))}) {
    check_gradients(spec);
    SequenceExecutor with(device(), spec, Purpose::kScoring);
    EXPECT_LT(relative_error(forward(with, input, {kShape}), expected), 1e-6);
    EXPECT_GT(relative_error(forward(with, input, {kShape, false, step.data()}), expected), 0.01);
  }
}

TEST_P(NetworkTest, ActivationPenaltiesHaveTheNumericalGradient) {
  Network spec = network_around(
      lstm("fast-lstmp-layer", "recurrent-projection-dim=3 non-recurrent-projection-dim=2"));
  spec.layers.pop_back();
  spec.output = {{Term{0}}};
  spec.layers[0].regularizers = {0, 3, 7};
  check_gradients(spec, [](const Matrix& output) {
    double sum = 0;
    for (int r = 0; r < output.rows(); ++r) {
      for (int c = 0; c < kDim; ++c) {
        const double change =
            r < kShape.sequences ? 0 : output(r, c) - output(r - kShape.sequences, c);
        sum += 3.0 * output(r, c) * output(r, c) + 7 * change * change;
      }
    }
    return sum / kDim;
  });
}

BUNA_TEST_ON_EVERY_DEVICE(NetworkTest);

}  // namespace
}  // namespace buna
