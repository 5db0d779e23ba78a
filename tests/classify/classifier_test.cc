#include "classify/classifier.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "classify/data/stored_dataset.h"
#include "classify/minibatches.h"
#include "matrix/cpu_device.h"
#include "support/devices.h"
#include "support/random_matrix.h"

namespace buna {
namespace {

using Kind = ValueShape::Kind;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

constexpr int kDim = 7, kClasses = 3;

// Four samples. The second sequence is empty, and the last has one row.
Samples make_samples(const ValueShape& shape, bool vectors) {
  Random random(1);
  Samples samples;
  SequenceBatch& input = samples.input;
  if (shape.levels > 0) input.layout.starts = {0, 5, 5, 8, 9};
  if (shape.levels > 1) input.layout.sub_starts = {0, 2, 5, 6, 8, 9};
  const int rows = shape.levels > 0 ? 9 : 4;
  if (shape.kind == Kind::kDense) input.value = gaussian_matrix(rows, shape.dim, random);
  if (shape.kind == Kind::kIds) input.ids = {3, 1, 3, 0, 5, 1, 2, 4, 3};
  input.sparse.cols = kDim;
  for (int r = 0; shape.kind == Kind::kSparse && r < rows; ++r) {
    for (int c = r % 3; c < kDim - 1; c += 2) input.sparse.add(c, random.gaussian());
    input.sparse.end_row();
  }
  if (vectors) {
    samples.targets = gaussian_matrix(4, kClasses, random);
  } else {
    samples.labels = {2, 0, 1, 2};
  }
  return samples;
}

class ClassifierTest : public DeviceTest {
 protected:
  Classifier make(const ValueShape& shape, const std::string& layers, ParameterSource source = {}) {
    return {device(),
            {"input name=input\n" + layers, "xconfig", shape},
            Classifier::Purpose::kTraining,
            7,
            std::move(source)};
  }

  double loss_of(Classifier& classifier, const Samples& samples, bool backward) {
    DeviceArray<StepState> step(device());
    step.upload_one({5});
    const DeviceArray<LossSums> sums(device(), 1);
    const ClassifierPass pass{samples.input, step.data(), 5};
    classifier.forward(pass);
    classifier.judge(samples, 1, sums.data(), backward);
    if (backward) classifier.backward(pass);
    return sums.download()[0].loss;
  }

  Matrix gradient_of(const ClassifierParameter& parameter) {
    if (!parameter.table) return download(device(), parameter.gradient);
    const Matrix rows = download(device(), parameter.table->gradient());
    Matrix all(parameter.values.rows, rows.cols());
    for (int r = 0; r < rows.rows(); ++r) {
      std::copy_n(rows.row(r), rows.cols(), all.row(parameter.table->rows()[r]));
    }
    return all;
  }

  // Compares each parameter's gradient with the change of the loss along a random direction.
  void check_gradients(const ValueShape& shape, const std::string& layers,
                       const std::string& output = "") {
    SCOPED_TRACE(layers);
    Classifier classifier = make(shape, layers + "\noutput-layer name=output dim=3 " + output);
    const Samples samples = make_samples(shape, !output.empty());
    loss_of(classifier, samples, true);
    std::vector<Matrix> gradients;
    for (const auto& parameter : classifier.parameters())
      gradients.push_back(gradient_of(parameter));
    Random random(2);
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (classifier.parameters()[i].is_state) continue;
      const View values = classifier.parameters()[i].values;
      const Matrix start = download(device(), values);
      Matrix direction = gaussian_matrix(values.rows, values.cols, random);
      direction = plus(gradients[i], norm(gradients[i]) / norm(direction) / 2, direction);
      const double step = 2e-3 / norm(direction);
      const auto loss_at = [&](double distance) {
        device().upload(values, plus(start, distance, direction).view());
        return loss_of(classifier, samples, false);
      };
      const double gain = loss_at(-step) - loss_at(step);
      device().upload(values, start.view());
      const double predicted = 2 * step * inner_product(gradients[i], direction);
      EXPECT_GT(predicted, 1e-5) << classifier.parameters()[i].name;
      EXPECT_NEAR(gain, predicted, 0.01 * predicted + 2e-6) << classifier.parameters()[i].name;
    }
  }

  // Of a network whose every parameter counts up from 1, row by row.
  std::vector<float> outputs(const ValueShape& shape, const std::string& layers) {
    const auto counting = [](const std::string&, int rows, int cols) {
      Matrix values(rows, cols);
      std::iota(values.values().begin(), values.values().end(), 1.F);
      return values;
    };
    Classifier classifier =
        make(shape, layers + "\noutput name=output objective=squared-error", counting);
    return download(device(), classifier.forward({make_samples(shape, false).input})).values();
  }
};

TEST_P(ClassifierTest, VectorLayersHaveTheRightGradients) {
  const ValueShape dense{Kind::kDense, kDim};
  check_gradients(
      dense,
      "dense-layer name=a dim=9 activation=selu dropout-proportion=0.3\n"
      "dense-layer name=b dim=9 activation=tanh\n"
      "dense-layer name=c dim=9 activation=sigmoid share-with=b\n"
      "dense-layer name=d dim=5 activation=relu input=Append(input, Sum(a, Scale(2, c)))");
  check_gradients(dense, "dense-layer name=a dim=4 activation=clamped-sigmoid",
                  "activation=clamped-half-tanh objective=squared-error");
  check_gradients({Kind::kSparse, kDim}, "dense-layer name=a dim=11");
  check_gradients({Kind::kSparse, kDim}, "embedding-layer name=a dim=5");
}

TEST_P(ClassifierTest, SequenceLayersHaveTheRightGradients) {
  const ValueShape ids{Kind::kIds, kDim, 1}, nested{Kind::kIds, kDim, 2};
  check_gradients(ids, "embedding-layer name=a dim=5 pool=sum binary=true word-dropout=0.2");
  check_gradients(
      ids, "sequence-convolution-layer name=a embedding-dim=5 dim=6 pool=max activation=tanh");
  check_gradients(nested,
                  "sequence-convolution-layer name=a embedding-dim=3 dim=4 width=2\n"
                  "sequence-convolution-layer name=b dim=4 activation=tanh\n"
                  "sequence-pool-layer name=c pool=max input=Sum(b, IfDefined(Offset(a, -1)))\n"
                  "sequence-convolution-layer name=d dim=3 pool=max\n"
                  "sequence-pool-layer name=e pool=mean input=c\n"
                  "no-op-component name=f input=Append(d, e)");
}

TEST_P(ClassifierTest, LanguageModelLayersHaveTheRightGradients) {
  check_gradients({Kind::kIds, kDim, 2},
                  "embedding-layer name=a dim=4 param-stddev=1\n"
                  "fast-lstm-layer name=b cell-dim=3 reverse=true\n"
                  "sequence-pool-layer name=c pool=first\n"
                  "tanh-layer name=d dim=4\n"
                  "sequence-pool-layer name=e pool=sqrt");
}

// The ids' embeddings are 4 2 4 1 6, none, 2 3 5, and 4.
TEST_P(ClassifierTest, SequenceLayersComputeWhatTheySay) {
  const ValueShape ids{Kind::kIds, kDim, 1}, nested{Kind::kIds, kDim, 2};
  const std::string embedding = "embedding-layer name=a dim=1 ";
  const std::string pool = "\nsequence-pool-layer name=b pool=";
  EXPECT_THAT(outputs(ids, embedding + "pool=sum"), ElementsAre(17, 0, 10, 4));
  EXPECT_THAT(outputs(ids, embedding + "pool=sum binary=true"), ElementsAre(13, 0, 10, 4));
  EXPECT_THAT(outputs(ids, embedding + pool + "max"), ElementsAre(6, 0, 5, 4));
  EXPECT_THAT(outputs(ids, embedding + pool + "first"), ElementsAre(4, 0, 2, 4));
  EXPECT_THAT(outputs(nested, embedding + "pool=sum" + pool + "mean"), ElementsAre(8.5, 0, 5, 4));
  EXPECT_THAT(outputs(nested, embedding + "pool=mean" + pool + "max"),
              Pointwise(FloatNear(1e-6), {11.F / 3, 0.F, 4.F, 4.F}));
  // 1 * left + 2 * middle + 3 * right + 1.
  const std::string convolution = "sequence-convolution-layer name=a embedding-dim=1 dim=1 ";
  EXPECT_THAT(outputs(ids, convolution + "pool=max"), ElementsAre(25, 1, 24, 9));
  EXPECT_THAT(outputs(ids, convolution + pool + "last"), ElementsAre(14, 0, 14, 9));
}

TEST_P(ClassifierTest, FusedPoolingEqualsALayerOfItsOwn) {
  const ValueShape ids{Kind::kIds, kDim, 2};
  const std::string convolution = "sequence-convolution-layer name=a embedding-dim=2 dim=75 ";
  const std::string sum = "\nsequence-pool-layer name=c pool=sum";
  EXPECT_EQ(outputs(ids, convolution + "pool=max" + sum),
            outputs(ids, convolution + "\nsequence-pool-layer name=b pool=max" + sum));
}

TEST_P(ClassifierTest, AnLstmGivesASequenceTheSameValueInAnyMinibatch) {
  const ValueShape shape{Kind::kDense, kDim, 1};
  Classifier classifier =
      make(shape,
           "lstmp-layer name=a cell-dim=4\nsequence-pool-layer name=b pool=last\n"
           "output name=output");
  const SequenceBatch all = make_samples(shape, false).input;
  const Matrix together = download(device(), classifier.forward({all}));
  for (int sample = 0; sample < all.samples(); ++sample) {
    SequenceBatch one;
    one.append(all, sample);
    EXPECT_THAT(download(device(), classifier.forward({one})).values(),
                Pointwise(FloatNear(1e-6), Matrix(together.view().row_range(sample, 1)).values()));
  }
}

TEST_P(ClassifierTest, ACrowdedProductEqualsADenseOne) {
  Random random(3);
  const int rows = 21, inputs = 350, cols = emulated() ? 5 : 93;
  SparseMatrix sparse;
  Matrix full(rows, inputs);
  for (int r = 0; r < rows; ++r) {
    for (int e = 0; e < 3 * r; ++e) {
      sparse.add(random.below(inputs), random.gaussian());
      full(r, sparse.columns.back()) += sparse.values.back();
    }
    sparse.end_row();
  }
  DeviceSparseMatrix map(device());
  map.upload(sparse);
  const DeviceMatrix dense(device(), full.view());
  for (const bool transposed : {false, true}) {
    const Matrix start = gaussian_matrix(transposed ? inputs : rows, cols, random);
    const DeviceMatrix in(device(),
                          gaussian_matrix(transposed ? rows : inputs, cols, random).view());
    const DeviceMatrix got(device(), start.view()), wanted(device(), start.view());
    device().run(CrowdedProduct{{map.view(), in.view(), got.view(), 0.5}, transposed});
    device().run(Gemm{dense.view(), transposed, in.view(), false, wanted.view(), 1, 0.5});
    EXPECT_LT(relative_error(download(device(), got.view()), download(device(), wanted.view())),
              1e-6);
  }
}

TEST_P(ClassifierTest, LossesCountErrorsAndFollowTheirFormulas) {
  const DeviceMatrix y(device(), Matrix(3, 3, {0.5, 0.5, 0, 1000, 0, -1000, -1, 0, 0.25}).view());
  const DeviceMatrix t(device(), Matrix(3, 3, {0, 1, 0, 0, 0, 1, 0, 0, 1}).view());
  const DeviceMatrix gradient(device(), 3, 3);
  const auto judge = [&](Loss loss, float span) {
    const DeviceArray<LossSums> sums(device(), 1);
    device().run(
        LossLayer{loss, span, 2, y.view(), nullptr, t.view(), gradient.view(), sums.data()});
    return sums.download()[0];
  };
  const LossSums sums = judge(Loss::kCrossEntropy, 1);
  EXPECT_EQ(sums.samples, 3);
  EXPECT_EQ(sums.errors, 2);
  EXPECT_EQ(sums.top_k_errors, 1);
  EXPECT_NEAR(sums.loss,
              std::log(2 + std::exp(-0.5)) + 2000 + std::log(1 + std::exp(-0.25) + std::exp(-1.25)),
              1e-5);
  judge(Loss::kTanhError, 2);
  const Matrix e = download(device(), gradient.view());
  EXPECT_NEAR(e(0, 1), std::log(1.25 / 0.75), 1e-6);
  EXPECT_EQ(e(1, 0), -17);
  EXPECT_EQ(e(1, 2), 17);
}

TEST_P(ClassifierTest, ImageLayersHaveTheRightGradients) {
  const ValueShape images{Kind::kDense, 3 * 4 * 2, 0, 3, 4};
  check_gradients(images,
                  "convolution-layer name=a filters=3 size=2x3 activation=tanh\n"
                  "batch-norm-layer name=b activation=sigmoid\n"
                  "image-pool-layer name=c size=2 stride=1 maps=2 padding=true input=Sum(a, b)\n"
                  "convolution-layer name=d filters=2 size=2 stride=1x2 padding=false\n"
                  "image-pool-layer name=e pool=mean");
  check_gradients(images,
                  "batch-norm-layer name=a per=element activation=relu\n"
                  "residual-block-layer name=b\n"
                  "residual-block-layer name=c filters=3 stride=2 activation=tanh");
}

TEST_P(ClassifierTest, AResidualBlockEqualsItsParts) {
  const ValueShape images{Kind::kDense, 3 * 4 * 2, 0, 3, 4};
  const auto trained_outputs = [&](const std::string& layers) {
    const auto by_shape = [](const std::string&, int rows, int cols) {
      Random random(cols);
      return gaussian_matrix(rows, cols, random);
    };
    Classifier classifier = make(images, layers + "\noutput name=output", by_shape);
    const DeviceArray<StepState> step(device(), 1);
    const SequenceBatch batch = make_samples(images, false).input;
    return download(device(), classifier.forward({batch, step.data()})).values();
  };
  EXPECT_THAT(trained_outputs("residual-block-layer name=block stride=2 per=element"),
              Pointwise(FloatNear(1e-5),
                        trained_outputs("convolution-layer name=a filters=2 stride=2 bias=false\n"
                                        "batch-norm-layer name=b per=element activation=relu\n"
                                        "convolution-layer name=c filters=2 bias=false\n"
                                        "batch-norm-layer name=d per=element\n"
                                        "image-pool-layer name=e size=1 stride=2 input=input\n"
                                        "batch-norm-layer name=f\n"
                                        "no-op-component name=g input=Sum(d, f) activation=relu")));
}

BUNA_TEST_ON_EVERY_DEVICE(ClassifierTest);

TEST(ClassifierXconfig, RefusesWhatCannotRunAndNamesTheLine) {
  const auto cpu = make_cpu_device(1);
  const std::string bag = "embedding-layer name=a dim=2 pool=sum\n";
  const std::pair<std::string, const char*> cases[] = {
      {bag, "x: there is no output-layer"},
      {"output-layer name=output dim=2", "x:2: the input is ids"},
      {"embedding-layer name=a dim=2\noutput name=output", "x:3: the output must have one row"},
      {bag + "sequence-pool-layer name=b", "x:3: the input has a row for each sample"},
      {bag + "fast-lstm-layer name=b cell-dim=2", "x:3: the input must be sequences"},
      {bag + "dense-layer name=b dim=2 activation=soft", "x:3: activation is"},
      {bag + "dense-layer name=b dim=2 dims=3", "x:3: unknown option dims"},
      {bag + "dense-layer name=b dim=3\noutput name=c input=Sum(a, b)", "x:4: b has dimension 3"},
      {bag + "dense-layer name=b dim=3\noutput name=c input=a", "no layer reads b"},
      {bag + "output-layer name=output dim=1", "cross-entropy needs"},
      {bag + "output-layer name=output dim=2 share-with=a", "names no earlier layer"}};
  for (const auto& [layers, message] : cases) {
    const ClassifierSpec spec{"input name=input\n" + layers, "x", {Kind::kIds, kDim, 1}};
    EXPECT_THAT([&] { Classifier(*cpu, spec, Classifier::Purpose::kTraining, 0); },
                testing::ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST(Minibatches, SortedOnesHoldEverySampleOnceAndLikeLengths) {
  Samples samples;
  samples.input.layout.starts = {0};
  for (int sample = 0; sample < 23; ++sample) {
    samples.input.ids.insert(samples.input.ids.end(), sample * 7 % 23, sample);
    samples.input.layout.starts.push_back(samples.input.rows());
  }
  const auto data = make_dataset(samples, {Kind::kIds, 23, 1}, {});
  Selection selection = Selection::all_of(*data);
  Random random(0);
  selection.sort_by_length(5, 10, &random);
  const Ranks alone;
  Minibatches minibatches(selection, 5, alone);
  std::vector<int> rows;
  while (const auto* minibatch = minibatches.next())
    rows.push_back(minibatch->samples.input.rows());
  EXPECT_THAT(rows, testing::UnorderedElementsAre(10, 35, 60, 85, 63));
  EXPECT_FALSE(std::is_sorted(rows.begin(), rows.end() - 1));
}

}  // namespace
}  // namespace buna
