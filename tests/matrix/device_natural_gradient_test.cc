#include <algorithm>
#include <numeric>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

constexpr float kAlpha = 4;

Table identity(int size) {
  return tabulate(size, size, [](int r, int c) { return r == c; });
}

Table scale_rows(const Table& table, const std::function<double(int)>& factor) {
  return tabulate(table.rows, table.cols, [&](int r, int c) { return factor(r) * table(r, c); });
}

double row_product(const Table& table, int a, int b) {
  double sum = 0;
  for (int c = 0; c < table.cols; ++c) sum += table(a, c) * table(b, c);
  return sum;
}

// Returns U' Y, where U holds the eigenvectors of Y Y' by descending eigenvalue. The rows of Y are
// rotated in pairs until they are orthogonal; their squared norms are then the eigenvalues.
Table principal_rows(Table y) {
  for (int sweep = 0, rotations = 1; sweep < 30 && rotations > 0; ++sweep) {
    rotations = 0;
    for (int p = 0; p < y.rows; ++p) {
      for (int q = p + 1; q < y.rows; ++q) {
        const double pp = row_product(y, p, p), qq = row_product(y, q, q),
                     pq = row_product(y, p, q);
        if (pp >= qq && pq * pq <= 1e-20 * pp * qq) continue;
        ++rotations;
        const double angle = std::atan2(2 * pq, pp - qq) / 2;  // leaves the longer row first
        const double cos = std::cos(angle), sin = std::sin(angle);
        for (int c = 0; c < y.cols; ++c) {
          const double first = y(p, c);
          y(p, c) = cos * first + sin * y(q, c);
          y(q, c) = cos * y(q, c) - sin * first;
        }
      }
    }
  }
  return y;
}

struct Estimate {
  Table basis;
  std::vector<double> spectrum;

  double rho() const { return spectrum.back(); }
  double sum() const { return std::accumulate(spectrum.begin(), spectrum.end() - 1, 0.0); }
  Table shrunk_basis() const {
    return scale_rows(basis, [&](int i) {
      return spectrum[i] / (spectrum[i] + rho() * (1 + kAlpha) + kAlpha * sum() / basis.cols);
    });
  }
  // Unlike the basis, this does not depend on signs or on the order of equal eigenvalues.
  Table leading_shrinkage(int count) const {
    return product(transposed(basis), scale_rows(shrunk_basis(), [&](int i) { return i < count; }));
  }
};

Estimate first_estimate(int rank, int dim) {
  const Table rows =
      tabulate(rank, dim, [&](int r, int c) { return c == r ? 1.1 : c % rank == r; });
  return {scale_rows(rows, [&](int r) { return 1 / std::sqrt(row_product(rows, r, r)); }),
          std::vector<double>(rank + 1, 1e-10)};
}

Table projected_covariance(const Table& basis, const Table& x) {
  return product(product(basis, transposed(x)), x);
}

Estimate updated(const Estimate& old, const Table& x, double eta) {
  const int rank = old.basis.rows, dim = old.basis.cols;
  const Table covariance = projected_covariance(old.basis, x);
  const Table y = principal_rows(tabulate(rank, dim, [&](int r, int c) {
    return eta / x.rows * covariance(r, c) +
           (1 - eta) * (old.spectrum[r] + old.rho()) * old.basis(r, c);
  }));
  std::vector<double> roots(rank);
  for (int i = 0; i < rank; ++i) {
    roots[i] = std::max(std::sqrt(row_product(y, i, i)), old.rho() * (1 - eta));
  }
  const double trace = eta / x.rows * squared_norm(x) + (1 - eta) * (dim * old.rho() + old.sum());
  const double rho = (trace - std::accumulate(roots.begin(), roots.end(), 0.0)) / (dim - rank);
  const double least = std::max(1e-10, 5e-4 * roots[0]);
  Estimate result{scale_rows(y, [&](int i) { return 1 / roots[i]; }), {}};
  for (const double root : roots) result.spectrum.push_back(std::max(root - rho, least));
  result.spectrum.push_back(std::max(rho, least));
  return result;
}

class DeviceNaturalGradientTest : public OperationTest {
 protected:
  FisherEstimate upload(const Estimate& estimate) {
    return {put(estimate.basis), put(estimate.shrunk_basis()), put(estimate.spectrum), kAlpha};
  }

  // Some directions have far more variance than others.
  Table sample(int rows, int dim, double deviation = 1) {
    const Table strong = product(random(rows, 3, deviation), random(3, dim, 0.5));
    const Table noise = random(rows, dim, deviation);
    return tabulate(rows, dim, [&](int r, int c) { return strong(r, c) + noise(r, c); });
  }

  // Only the first `determined` rows of the new basis follow from the contract.
  Estimate check_update(const Estimate& old, const Table& x, float eta, int determined) {
    const int rank = old.basis.rows;
    SCOPED_TRACE(testing::Message() << "rank " << rank << ", rows " << x.rows);
    const NaturalGradientUpdate op{upload(old), put(projected_covariance(old.basis, x)),
                                   input_one(squared_norm(x)), x.rows, eta};
    run([&] { device().run(op); });
    Estimate got{get(op.estimate.basis), get(op.estimate.spectrum, rank + 1).values};
    const Estimate wanted = updated(old, x, eta);
    EXPECT_TRUE(close(as_row(got.spectrum), as_row(wanted.spectrum), 1e-4,
                      wanted.spectrum[0] / 10 + wanted.rho()));
    EXPECT_TRUE(close(product(got.basis, transposed(got.basis)), identity(rank), 1e-4));
    EXPECT_TRUE(close(get(op.estimate.shrunk_basis), got.shrunk_basis()));
    EXPECT_TRUE(
        close(got.leading_shrinkage(determined), wanted.leading_shrinkage(determined), 1e-4));
    return got;
  }
};

TEST_P(DeviceNaturalGradientTest, FollowsTheCovariance) {
  for (const auto [rank, dim] : {Shape{1, 2}, {2, 7}, {5, 6}, {20, 67}, {7, 523}}) {
    Estimate estimate = first_estimate(rank, dim);
    for (const float eta : {0.9F, 0.5F, 0.1F}) {
      estimate = check_update(estimate, sample(53, dim), eta, rank);
    }
  }
}

TEST_P(DeviceNaturalGradientTest, TakesALargeRank) {
  check_update(first_estimate(81, 97), sample(150, 97), 0.5, 81);
}

TEST_P(DeviceNaturalGradientTest, TakesVerySmallAndVeryLargeValues) {
  for (const double deviation : {1e-6, 1e10}) {
    check_update(first_estimate(6, 19), sample(41, 19, deviation), 0.5, 6);
  }
}

TEST_P(DeviceNaturalGradientTest, SurvivesFewerRowsThanTheRank) {
  for (const auto [rank, dim] : {Shape{6, 7}, {20, 67}, {5, 523}}) {
    for (const int rows : {1, 3}) {
      const Estimate next = check_update(first_estimate(rank, dim), sample(rows, dim), 0.1, rows);
      check_update(next, sample(rows, dim), 0.1, rows);
    }
  }
}

TEST_P(DeviceNaturalGradientTest, SurvivesExactlyDependentRows) {
  const Table one_column = tabulate(8, 12, [](int, int c) { return c == 0 ? 1024 : 0; });
  for (const Table& x : {Table(8, 12, 1024), one_column}) {
    check_update(first_estimate(4, 12), x, 0.5, 1);
  }
  check_update(first_estimate(4, 12), Table(8, 12), 0.5, 4);
}

TEST_P(DeviceNaturalGradientTest, IgnoresAMinibatchThatIsNotFinite) {
  for (const double bad : {NAN, INFINITY}) {
    const Estimate old = updated(first_estimate(3, 7), sample(20, 7), 0.5);
    const NaturalGradientUpdate op{upload(old), put(Table(3, 7, bad)), input_one(bad), 20, 0.5};
    run([&] { device().run(op); });
    EXPECT_TRUE(close(get(op.estimate.basis), old.basis, 1e-7));
    EXPECT_TRUE(close(get(op.estimate.shrunk_basis), old.shrunk_basis(), 1e-7));
    EXPECT_TRUE(same(get(op.estimate.spectrum, 4), as_row(old.spectrum)));
  }
}

TEST_P(DeviceNaturalGradientTest, RestoresTheNorm) {
  const Table seen = sample(40, 19);
  const Estimate estimate = updated(first_estimate(5, 19), seen, 0.5);
  for (const Table& x : {seen, sample(3, 19), Table(2, 19)}) {
    const Table projections = product(estimate.basis, transposed(x));
    const Table removed = product(transposed(projections), estimate.shrunk_basis());
    const double left =
        squared_norm(tabulate(x.rows, 19, [&](int r, int c) { return x(r, c) - removed(r, c); }));
    const Table squares =
        tabulate(1, 5, [&](int, int i) { return row_product(projections, i, i); });
    const NaturalGradientScale op{upload(estimate), input_one(squared_norm(x)), input(squares).data,
                                  unset(1, 1).data};
    run([&] { device().run(op); });
    EXPECT_NEAR(get_one(op.factor), left == 0 ? 1 : std::sqrt(squared_norm(x) / left), 1e-5);
  }
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceNaturalGradientTest);

}  // namespace
}  // namespace buna
