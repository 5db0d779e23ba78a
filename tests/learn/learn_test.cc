#include <gmock/gmock.h>

#include <cmath>
#include <optional>
#include <vector>

#include "learn/network_optimizer.h"
#include "learn/preconditioner.h"
#include "matrix/cpu_device.h"
#include "nnet/config/xconfig.h"
#include "nnet/sequence_executor.h"
#include "support/devices.h"
#include "support/random_matrix.h"

namespace buna {
namespace {

using LearnTest = DeviceTest;

Matrix product(const Matrix& a, bool transpose_a, const Matrix& b) {
  Matrix c(transpose_a ? a.cols() : a.rows(), b.cols());
  for (int i = 0; i < c.rows(); ++i) {
    for (int j = 0; j < c.cols(); ++j) {
      double sum = 0;
      for (int k = 0; k < b.rows(); ++k) sum += double{transpose_a ? a(k, i) : a(i, k)} * b(k, j);
      c(i, j) = static_cast<float>(sum);
    }
  }
  return c;
}

// Five Newton-Schulz iterations on the matrix itself.
Matrix orthogonalized(const Matrix& matrix) {
  Matrix x = plus(Matrix(matrix.rows(), matrix.cols()), 1 / norm(matrix), matrix);
  for (int i = 0; i < 5; ++i) {
    const Matrix gram = product(x, true, x);
    const Matrix cubed = product(x, false, gram);
    x = plus(plus(plus(x, 3.4445 - 1, x), -4.7750, cubed), 2.0315, product(cubed, false, gram));
  }
  return x;
}

TEST_P(LearnTest, OrthogonalizerMatchesThePlainIteration) {
  Random random(1);
  Orthogonalizer orthogonalizer(device());
  std::vector<Matrix> matrices;
  std::vector<DeviceMatrix> on_device;
  for (const auto& [rows, cols] : {std::pair{37, 9}, {16, 16}, {9, 37}, {5, 1}, {9, 9}}) {
    matrices.push_back(gaussian_matrix(rows, cols, random, 50));
    orthogonalizer.add(on_device.emplace_back(device(), matrices.back().view()).view(), 1);
  }
  const DeviceMatrix zeros(device(), 4, 3);
  orthogonalizer.add(zeros.view(), 1);
  orthogonalizer.finish();
  for (size_t i = 0; i < matrices.size(); ++i) {
    EXPECT_LT(relative_error(download(device(), on_device[i].view()), orthogonalized(matrices[i])),
              2e-3);
  }
  EXPECT_EQ(norm(download(device(), zeros.view())), 0);
}

// Rounding makes some eigenvalues of a Gram matrix negative where they should be 0.
TEST(Orthogonalizer, RoundedProductsDoNotBlowUpALowRank) {
  Random random(1);
  const auto cpu = make_cpu_device(1, CpuPrecision::kInt16);
  Orthogonalizer orthogonalizer(*cpu);
  for (const int rank : {1, 8, 100}) {
    const Matrix left = gaussian_matrix(400, rank, random),
                 right = gaussian_matrix(rank, 192, random);
    Matrix matrix(400, 192);
    cpu->run(Gemm{left.view(), false, right.view(), false, matrix.view(), 1, 0, true});
    orthogonalizer.add(matrix.view(), 1);
    orthogonalizer.finish();
    EXPECT_NEAR(norm(matrix) / std::sqrt(rank), 0.95, 0.3) << rank;
  }
}

using TensorCoreMuonTest = DeviceTest;

TEST_P(TensorCoreMuonTest, IteratesOnTheMatrixAndBearsRounding) {
  for (const auto& [precision, room] :
       {std::pair{GpuPrecision::kTf32, 0.01}, {GpuPrecision::kBf16, 0.05}}) {
    const std::unique_ptr<Device> gpu = open_gpu(precision);
    Random random(1);
    Orthogonalizer orthogonalizer(*gpu);
    std::vector<Matrix> matrices;
    std::vector<DeviceMatrix> on_device;
    for (const auto& [rows, cols] : {std::pair{37, 9}, {9, 37}, {16, 16}, {37, 9}}) {
      matrices.push_back(gaussian_matrix(rows, cols, random, 50));
      orthogonalizer.add(on_device.emplace_back(*gpu, matrices.back().view()).view(), 1);
    }
    const DeviceMatrix flat(*gpu, Matrix(40, 24, 3).view());
    orthogonalizer.add(flat.view(), 2);
    orthogonalizer.finish();
    for (size_t i = 0; i < matrices.size(); ++i) {
      EXPECT_LT(relative_error(download(*gpu, on_device[i].view()), orthogonalized(matrices[i])),
                room);
    }
    EXPECT_NEAR(norm(download(*gpu, flat.view())) / 2, 0.95, 0.3);
  }
}

BUNA_TEST_ON_GPUS(TensorCoreMuonTest);

TEST_P(LearnTest, MuonTakesWeightsAndAdamTheBias) {
  Random random(2);
  const Matrix gradient = gaussian_matrix(12, 8, random), values = gaussian_matrix(12, 8, random);
  const DeviceMatrix g(device(), gradient.view()), w(device(), values.view());
  OptimizerOptions options{{LearnerKind::kMuon, 0.2, 0.9}, {}};
  options.weight_decay = 0.3F;
  Optimizer optimizer(device(), {{"w", w.view(), g.view(), false, {4, 3}}}, options);
  UpdateTime time;
  time.rate_scale = 0.5F;
  optimizer.begin_update(time);
  optimizer.update();
  const Matrix change = plus(download(device(), w.view()), -1, values);

  const Matrix direction = plus(plus(Matrix(12, 8), 1 / 0.1, change), 0.3, values);
  for (const auto& [first, width] : {std::pair{0, 4}, {4, 3}}) {
    const Matrix block = orthogonalized(Matrix(gradient.view().col_range(first, width)));
    EXPECT_LT(relative_error(Matrix(direction.view().col_range(first, width)),
                             plus(Matrix(12, width), 0.2 * std::sqrt(12), block)),
              2e-3);
  }
  for (int r = 0; r < 12; ++r) EXPECT_NEAR(direction(r, 7), gradient(r, 7) > 0 ? 1 : -1, 1e-4);
}

// Rows with one direction a hundred times as strong as the rest.
Matrix lopsided_rows(Random& random) {
  Matrix x = gaussian_matrix(40, 11, random);
  for (int r = 0; r < x.rows(); ++r) x(r, 2) *= 100;
  return x;
}

TEST_P(LearnTest, PreconditioningTheGradientIsPreconditioningItsFactor) {
  using Side = Preconditioner::Side;
  Random random(3);
  const PreconditionerOptions options{3, 2, 0.1F};
  Preconditioner of_x(device(), 11, options), of_columns(device(), 11, options),
      of_rows(device(), 11, options);
  Preconditioner::Workspace work(device());
  for (int call = 0; call < 14; ++call) {
    const Matrix x = lopsided_rows(random), y = gaussian_matrix(40, 6, random);
    const DeviceMatrix on_device(device(), x.view());
    const DeviceMatrix yx(device(), product(y, true, x).view());
    const DeviceMatrix xy(device(), product(x, true, y).view());
    const Spliced pieces{{{on_device.view().col_range(0, 4)}, {on_device.view().col_range(4, 7)}}};
    of_columns.apply(pieces, Side::kColumns, yx.view(), false, work);
    of_rows.apply(pieces, Side::kRows, xy.view(), false, work);
    of_x.apply({{{on_device.view()}}}, Side::kColumns, on_device.view(), false, work);

    const Matrix x_hat = download(device(), on_device.view());
    EXPECT_NEAR(norm(x_hat) / norm(x), 1, 1e-3);
    EXPECT_LT(norm(Matrix(x_hat.view().col_range(2, 1))), 0.7 * norm(x_hat));
    EXPECT_LT(relative_error(download(device(), yx.view()), product(y, true, x_hat)), 2e-3);
    EXPECT_LT(relative_error(download(device(), xy.view()), product(x_hat, true, y)), 2e-3);
  }
}

// Two components, with limits of 0.5 and 1.5, a rate of 0.001, and gradients that a test sets.
class OptimizerTest : public DeviceTest {
 protected:
  void start(NetworkOptimizerOptions options) {
    options.natural_gradient = false;
    network_.emplace(device(),
                     parse_xconfig("input dim=3 name=input\n"
                                   "affine-layer name=a dim=1 max-change=0.5 l2-regularize=5\n"
                                   "output-layer name=output dim=2 include-log-softmax=false\n",
                                   "test", 0),
                     Purpose::kTraining);
    optimizer_.emplace(device(), network_->parameters(), options);
  }

  // Each component has four elements, which all start at `value`. Returns the norms of the changes.
  std::vector<double> update(float first, float second, float value = 0,
                             Stitch stitch = Stitch::kNone) {
    const std::vector<ParameterGroup>& groups = network_->parameters().groups();
    for (int g = 0; g < 2; ++g) {
      device().fill(groups[g].values, value);
      device().fill(groups[g].gradient, (g == 0 ? first : second) / 2 / 0.001F);
    }
    optimizer_->begin_update({});
    optimizer_->update(10, stitch);
    return {2 * (download(device(), groups[0].values)(0, 0) - value),
            2 * (download(device(), groups[1].values)(0, 0) - value)};
  }

  static auto near(double first, double second) {
    return testing::Pointwise(testing::DoubleNear(1e-5), {first, second});
  }

  std::optional<SequenceExecutor> network_;
  std::optional<NetworkOptimizer> optimizer_;
};

TEST_P(OptimizerTest, MaxChangeLimitsComponentsAndThenTheWhole) {
  NetworkOptimizerOptions options;
  options.max_change = 1;
  start(options);
  EXPECT_THAT(update(0.3F, 0.4F), near(0.3, 0.4));
  EXPECT_THAT(update(3, 0.4F), near(0.5, 0.4));
  EXPECT_THAT(update(3, 1.2F), near(0.5 / 1.3, 1.2 / 1.3));
  EXPECT_THAT(update(NAN, 0.4F), near(0, 0));
  const ChangeLimiter::Counts counts = optimizer_->counts();
  EXPECT_THAT(counts.group, testing::ElementsAre(2, 0));
  EXPECT_EQ(counts.global, 1);
  EXPECT_EQ(counts.not_finite, 1);
}

TEST_P(OptimizerTest, MomentumKeepsTheUnclippedChange) {
  NetworkOptimizerOptions options;
  options.learner.momentum = 0.75F;
  start(options);
  EXPECT_THAT(update(2.4F, 0.4F), near(0.5, 0.1));
  EXPECT_THAT(update(0, 0), near(0.45, 0.075));
}

TEST_P(OptimizerTest, BackstitchDecaysOnce) {
  NetworkOptimizerOptions options;
  options.backstitch_scale = 0.25F;
  start(options);
  const double decay = 2 * 0.001 * 5 * 10 * 2;
  EXPECT_THAT(update(0.4F, 0.4F, 1), near(0.4 - decay, 0.4));
  EXPECT_THAT(update(0.4F, 2, 1, Stitch::kBack), near(-0.1, -0.25 * 1.5));
  EXPECT_THAT(update(0.4F, 0.4F, 1, Stitch::kForward), near(0.5 - decay, 0.5));
}

BUNA_TEST_ON_EVERY_DEVICE(LearnTest);
BUNA_TEST_ON_GPU_PATHS(LearnTest);
BUNA_TEST_ON_EVERY_DEVICE(OptimizerTest);

}  // namespace
}  // namespace buna
