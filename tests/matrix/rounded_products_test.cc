// The CPU's products of 16-bit operands, on each instruction set that has them.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <memory>

#include "base/random.h"
#include "matrix/cpu_device.h"
#include "matrix/matrix.h"

namespace buna {
namespace {

class RoundedProductTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override {
    hwy::SetSupportedTargetsForTest(0);
    if ((hwy::SupportedTargets() & GetParam()) == 0)
      GTEST_SKIP() << "needs an instruction set that this processor lacks";
    hwy::SetSupportedTargetsForTest(GetParam());
    if (device_->description().find(hwy::TargetName(GetParam())) == std::string::npos) {
      GTEST_SKIP() << "needs an instruction set that this build lacks";
    }
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  // Rows differ in size by many orders, or else columns.
  Matrix random(int rows, int cols, bool by_rows) {
    Matrix values(rows, cols);
    for (int r = 0; r < rows; ++r) {
      for (int c = 0; c < cols; ++c) {
        const double size = std::pow(10, (by_rows ? r : c) % 13 - 6);
        values(r, c) = static_cast<float>(size * (2 * random_.uniform() - 1));
      }
    }
    return values;
  }

  Random random_{1};
  std::unique_ptr<Device> device_ = make_cpu_device(3, CpuPrecision::kInt16);
};

// The largest error of an element, as a share of the lengths of its row and column.
double worst_error(const Gemm& op, ConstView before) {
  const int depth = op.transpose_a ? op.a.rows : op.a.cols;
  double worst = 0;
  for (int r = 0; r < op.c.rows; ++r) {
    for (int c = 0; c < op.c.cols; ++c) {
      double sum = 0, left = 0, right = 0;
      for (int k = 0; k < depth; ++k) {
        const double a = op.transpose_a ? op.a(k, r) : op.a(r, k);
        const double b = op.transpose_b ? op.b(c, k) : op.b(k, c);
        sum += a * b;
        left += a * a;
        right += b * b;
      }
      const double wanted = op.alpha * sum + op.beta * before(r, c);
      const double error = std::abs(op.c(r, c) - wanted) / std::sqrt(left * right);
      if (!(error <= worst)) worst = std::isnan(error) ? HUGE_VAL : error;
    }
  }
  return worst;
}

TEST_P(RoundedProductTest, IsCloseForAnyShapeAndSizeUnlessItMustBePrecise) {
  const int shapes[][3] = {{1, 1, 3}, {7, 65, 17}, {150, 19, 129}, {13, 70, 675}, {29, 5, 2101}};
  for (const auto& [rows, cols, depth] : shapes) {
    for (const int form : {0, 1, 2, 3}) {
      const bool left = (form & 1) != 0, right = (form & 2) != 0;
      const Matrix a = left ? random(depth, rows, false) : random(rows, depth, true);
      const Matrix b = right ? random(cols, depth, true) : random(depth, cols, false);
      Matrix before(rows, cols);
      Gemm op{a.view(), left, b.view(), right, before.view(), 1, 0, true};
      device_->run(op);
      EXPECT_LT(worst_error(op, before.view()), 1e-6);

      Matrix after = before;
      op = {a.view(), left, b.view(), right, after.view(), -0.5F, 2};
      device_->run(op);
      const double error = worst_error(op, before.view());
      EXPECT_LT(error, 4e-5) << rows << " " << cols << " " << depth << " " << form;
      EXPECT_TRUE(rows == 1 || error > 2e-6) << "it was not rounded: " << error;
    }
  }
}

TEST_P(RoundedProductTest, TheLargestSumsDoNotOverflow) {
  constexpr int kDepth = 1999;
  Matrix rows(4, kDepth, -3), product(4, 4);
  for (int k = 0; k < kDepth; ++k) {
    rows(1, k) = k == 5 ? -7 : 0;
    rows(2, k) = k < 2 ? 1e12F : 0;
    rows(3, k) = 0;
  }
  device_->run(Gemm{rows.view(), false, rows.view(), true, product.view()});
  EXPECT_NEAR(product(0, 0), 9 * kDepth, 20);
  EXPECT_NEAR(product(1, 1), 49, 1e-3);
  EXPECT_NEAR(product(2, 2) / 2e24, 1, 1e-4);
  EXPECT_EQ(product(3, 0), 0);
}

TEST_P(RoundedProductTest, WhatIsNotFiniteShows) {
  for (const float bad : {NAN, HUGE_VALF}) {
    for (const bool transposed : {false, true}) {
      Matrix values(20, 20, 1), product(20, 20);
      values(3, 3) = bad;
      device_->run(Gemm{values.view(), transposed, values.view(), transposed, product.view()});
      EXPECT_FALSE(std::isfinite(product(3, 0)));
      EXPECT_FALSE(std::isfinite(product(0, 3)));
      EXPECT_NEAR(product(0, 0), 20, 0.01);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RoundedProductTest, testing::Values(HWY_AVX2, HWY_AVX3),
                         [](const auto& instance) { return hwy::TargetName(instance.param); });

}  // namespace
}  // namespace buna
