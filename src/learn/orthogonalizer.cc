#include "learn/orthogonalizer.h"

#include <algorithm>
#include <utility>

namespace buna {
namespace {

// An iteration maps each singular value s to s * (kA + kB s^2 + kC s^4).
constexpr float kA = 3.4445F, kB = -4.7750F, kC = 2.0315F;
constexpr int kIterations = 5;
constexpr float kLeastNorm = 1e-12F;

// Of square matrices, one below the other.
Gemm stacked_product(ConstView a, ConstView b, View c, float alpha = 1, float beta = 0) {
  return {a, false, b, false, c, alpha, beta, false, c.rows / c.cols, /*fine=*/true};
}

}  // namespace

Orthogonalizer::Orthogonalizer(Device& device)
    : device_(device),
      normalizer_(device, {0}, 1),
      copy_(device),
      gram_(device),
      step_(device),
      total_(device),
      spare_(device),
      one_(device, Matrix(1, 1, 1).view()) {}

void Orthogonalizer::finish() {
  const bool on_matrices = device_.traits().tensor_cores;
  const auto shape = [&](const Job& job) {
    return on_matrices ? std::pair(job.matrix.rows, job.matrix.cols) : std::pair(job.size(), 0);
  };
  for (auto first = jobs_.begin(); first != jobs_.end();) {
    const auto end = std::partition(
        first, jobs_.end(),
        [&, common = shape(*first)](const Job& job) { return shape(job) == common; });
    const Span<const Job> alike{&*first, static_cast<size_t>(end - first)};
    on_matrices ? run_on_matrices(alike) : run_on_grams(alike);
    first = end;
  }
  jobs_.clear();
}

void Orthogonalizer::normalize(View matrix) {
  normalizer_.measure(0, matrix);
  normalizer_.find_factors(1 / kLeastNorm);
  device_.run(Scale{matrix, normalizer_.factor(0)});
}

// More arithmetic than run_on_grams(), but each iteration mends the rounding of the one before, so
// no product need be precise.
void Orthogonalizer::run_on_matrices(Span<const Job> jobs) {
  const int count = static_cast<int>(jobs.size()), size = jobs[0].size();
  const int rows = jobs[0].matrix.rows, cols = jobs[0].matrix.cols;
  const bool tall = jobs[0].tall();
  View x = copy_.resize(count * rows, cols), next = spare_.resize(count * rows, cols);
  const View grams = gram_.resize(count * size, size), step = step_.resize(count * size, size);
  for (const Job& job : jobs) normalize(job.matrix);
  for (int j = 0; j < count; ++j) device_.copy(jobs[j].matrix, x.row_range(j * rows, rows));
  for (int i = 0; i < kIterations; ++i) {
    device_.run(Gemm{x, tall, x, !tall, grams, 1, 0, false, count});
    polynomial(grams, step);
    device_.run(Gemm{tall ? x : step, false, tall ? step : x, false, next, 1, 0, false, count});
    std::swap(x, next);
  }
  for (int j = 0; j < count; ++j) {
    device_.combine(x.row_range(j * rows, rows), nullptr, jobs[j].scale, 0, jobs[j].matrix);
  }
}

// An iteration multiplies the matrix by a polynomial in its Gram matrix. So the iterations run on
// that smaller square, and the matrix itself is multiplied once, by the product of the polynomials.
// Each iteration makes a small eigenvalue twelve times as large, and so too one that rounding has
// made negative. So the first products with the Gram matrix are precise.
void Orthogonalizer::run_on_grams(Span<const Job> jobs) {
  const int size = jobs[0].size(), count = static_cast<int>(jobs.size());
  const View grams = gram_.resize(count * size, size);
  for (int j = 0; j < count; ++j) {
    const View x = jobs[j].matrix;
    normalize(x);
    device_.run(
        Gemm{x, jobs[j].tall(), x, !jobs[j].tall(), grams.row_range(j * size, size), 1, 0, true});
  }
  const View totals = iterate(grams);
  for (int j = 0; j < count; ++j) {
    const auto& [matrix, scale] = jobs[j];
    const View x = copy_.resize(matrix.rows, matrix.cols), total = totals.row_range(j * size, size);
    const bool tall = jobs[j].tall();
    device_.copy(matrix, x);
    device_.run(Gemm{tall ? x : total, false, tall ? total : x, false, matrix, scale, 0, false, 1,
                     /*fine=*/true});
  }
}

// Returns the products of the polynomials.
View Orthogonalizer::iterate(View grams) {
  const View step = step_.resize(grams.rows, grams.cols);
  View total = total_.resize(grams.rows, grams.cols), spare = spare_.resize(grams.rows, grams.cols);
  polynomial(grams, total);
  for (int i = 1; i < kIterations; ++i) {
    const View last = i == 1 ? total : step;
    for (Gemm op : {stacked_product(last, grams, spare), stacked_product(spare, last, grams)}) {
      op.precise = i == 1;
      device_.run(op);
    }
    polynomial(grams, step);
    device_.run(stacked_product(step, total, spare));
    std::swap(total, spare);
  }
  return total;
}

// out = kA I + kB gram + kC gram^2, for each.
void Orthogonalizer::polynomial(ConstView grams, View out) {
  device_.combine(grams, nullptr, kB, 0, out);
  device_.run(stacked_product(grams, grams, out, kC, 1));
  for (int first = 0; first < out.rows; first += out.cols) {
    const View diagonal{out.row(first), out.cols, 1, out.stride + 1};
    device_.combine({one_.view().data, out.cols, 1, 0}, nullptr, kA, 1, diagonal);
  }
}

}  // namespace buna
