// Takes every kind in the registry, by way of layer_examples.inc, through both executors on every
// back end and through its files. integration/test_export_consumers.py adds ONNX Runtime.
#include <gmock/gmock.h>

#include <boost/algorithm/string/finder.hpp>
#include <boost/algorithm/string/iter_find.hpp>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "formats/packed/network_file.h"
#include "nnet/config/xconfig.h"
#include "nnet/layers/dropout.h"
#include "nnet/layers/scoring_only.h"
#include "nnet/packing.h"
#include "rnnlm/training/sequence_scorer.h"
#include "score/batch_scorer.h"
#include "support/devices.h"
#include "support/random_matrix.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

constexpr int kDim = 5;
constexpr BatchShape kShape{6, 3};

constexpr const char* kBranchingLayers =
    "tanh-layer name=a dim=5\n"
    "tanh-layer name=b dim=4 input=Append(input, Sum(a, IfDefined(Offset(input, -1))))\n";

std::vector<std::string> layer_configs() {
  const std::string text =
#include "nnet/layer_examples.inc"
      ;
  std::vector<std::string> examples;
  return boost::iter_split(examples, text, boost::first_finder("\n\n"));
}

Network network_around(const std::string& layers) {
  return parse_xconfig(
      "input dim=5 name=input\n" + layers +
          "\noutput-layer name=output dim=5 include-log-softmax=false param-stddev=0.5\n",
      "test", 1);
}

struct GroupCounter : GradientObserver {
  void gradient_ready(int group, const Spliced& /*input*/, ConstView /*gradient*/) override {
    EXPECT_TRUE(groups.insert(group).second);
  }
  std::set<int> groups;
};

TEST(LayerKinds, EachHasAnExample) {
  std::set<std::string_view> registered, covered;
  for (const auto& kind : all_layer_kinds()) {
    EXPECT_TRUE(registered.insert(kind->names().stored).second);
    // No xconfig makes these; score/transformer_test.cc has them.
    if (dynamic_cast<ScoringOnlyKind*>(kind.get())) covered.insert(kind->names().stored);
  }
  for (const std::string& layers : layer_configs()) {
    for (const Layer& layer : network_around(layers).layers)
      covered.insert(layer.kind->names().stored);
  }
  EXPECT_EQ(covered, registered);
}

class NetworkTest : public DeviceTest {
 protected:
  Matrix forward(SequenceExecutor& network, const Matrix& input, const ForwardPass& pass) {
    device().upload(network.begin(pass), input.view());
    return download(device(), network.forward());
  }

  // With no tensor left at a value that would hide a mistake, and its statistics measured.
  Network used_network(const std::string& layers) {
    Random random(6);
    Network network = network_around(layers);
    for (Tensor* tensor : network.parameters()) {
      Matrix& values = tensor->values;
      values = plus(values, 0.2, gaussian_matrix(values.rows(), values.cols(), random));
    }
    DeviceArray<StepState> step(device(), 1);
    SequenceExecutor executor(device(), network, Purpose::kTraining);
    forward(executor, gaussian_matrix(kShape.positions(), kDim, random),
            {kShape, false, step.data()});
    return executor.download();
  }

  // Compares each gradient with a central difference along a random direction.
  void check_gradients(const Network& spec,
                       const std::function<double(const Matrix&)>& penalty = {}) {
    Random random(2);
    DeviceArray<StepState> step(device());
    step.upload_one({7});
    const ForwardPass pass{kShape, false, step.data()};
    SequenceExecutor network(device(), spec, Purpose::kTraining, /*self_repair=*/false);
    const Matrix input = gaussian_matrix(kShape.positions(), kDim, random);
    const Matrix weights = gaussian_matrix(kShape.positions(), kDim, random);
    const auto objective = [&](const Matrix& x) {
      const Matrix output = forward(network, x, pass);
      return inner_product(output, weights) - (penalty ? penalty(output) : 0);
    };
    objective(input);
    device().upload(network.output_gradient(), weights.view());
    GroupCounter told;
    const Matrix input_gradient = download(device(), network.backward(&told));
    EXPECT_EQ(told.groups.size(), network.parameters().groups().size());  // as the ranks need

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
    Network network = used_network(layers);
    check_gradients(network);
    if (!network.shape(network.layers[0]).is_recurrent()) continue;
    network.layers[0].regularizers.weight_dropout = 0.3F;
    check_gradients(network);
  }
}

TEST_P(NetworkTest, FixedStatisticsHaveTheNumericalGradient) {
  Network network = used_network("tanh-batchnorm-layer name=a dim=9 target-rms=0.5");
  network.layers[1].kaldi_test_mode = true;
  check_gradients(network);
}

TEST_P(NetworkTest, SequencesCanBeTakenInParts) {
  for (const std::string& layers : layer_configs()) {
    SCOPED_TRACE(layers);
    Random random(3);
    SequenceExecutor network(device(), used_network(layers), Purpose::kScoring);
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

TEST_P(NetworkTest, TheTreeExecutorAgreesWithTheSequenceExecutor) {
  Random random(7);
  const EmbeddingSpec embedding{gaussian_matrix(9, kDim, random, 0.5), std::nullopt};
  const Sentences text{{3, 4, 5, 6, 7, 3, 4, 8, 8}, {0, 5, 8, 8, 9}};
  for (const std::string& layers : layer_configs()) {
    SCOPED_TRACE(layers);
    Model model{used_network(layers), WordVectors::of(embedding), 1, 2};
    SequenceExecutor sequences(device(), model.network, Purpose::kScoring);
    Embedding words(device(), embedding);
    const TokenScores want = SequenceScorer(sequences, words, {}, 1, 2).score(text, false);
    const auto expect_scores = [&](Device* on, double tolerance) {
      EXPECT_THAT(BatchScorer({model, false, on}, 1).score(text).scores,
                  testing::Pointwise(testing::FloatNear(tolerance), want.scores));
    };
    expect_scores(&device(), 1e-4);
    expect_scores(nullptr, 1e-4);
    compact(model, /*int8=*/true);
    expect_scores(nullptr, 0.15);
  }
}

TEST_P(NetworkTest, EveryLayerSurvivesPackingAndItsFile) {
  const TempDir dir;
  for (const std::string& layers : layer_configs()) {
    SCOPED_TRACE(layers);
    const Network original = used_network(layers);
    Network packed = original;
    pack(packed);
    write_network_file(packed, dir.path("network"));
    const Network copy = read_network_file(dir.path("network"));
    ASSERT_EQ(copy.tensors().size(), original.tensors().size());
    for (size_t i = 0; i < copy.tensors().size(); ++i) {
      const Tensor &read = *copy.tensors()[i], &written = *original.tensors()[i];
      EXPECT_EQ(read.name, written.name);
      EXPECT_EQ(read.values.values(), written.values.values());
      EXPECT_EQ(format_fields(read.fields()), format_fields(written.fields()));
    }
    Random random(8);
    const Matrix input = gaussian_matrix(kShape.positions(), kDim, random);
    SequenceExecutor before(device(), original, Purpose::kScoring),
        after(device(), copy, Purpose::kScoring);
    EXPECT_EQ(forward(after, input, {kShape}).values(), forward(before, input, {kShape}).values());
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
  const Network plain =
      network_around("fast-lstm-layer name=a cell-dim=7 input=Append(0, IfDefined(-1))");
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
      "fast-lstmp-layer name=a cell-dim=7 recurrent-projection-dim=3 "
      "non-recurrent-projection-dim=2");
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
