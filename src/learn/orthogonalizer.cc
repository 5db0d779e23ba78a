#include "learn/orthogonalizer.h"

#include <algorithm>
#include <utility>

namespace buna {
namespace {

// An iteration maps each singular value s to s * (kA + kB s^2 + kC s^4).
constexpr float kA = 3.4445F, kB = -4.7750F, kC = 2.0315F;
constexpr int kIterations = 5;
constexpr float kLeastNorm = 1e-12F;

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

// out = kA I + kB gram + kC gram^2.
void Orthogonalizer::polynomial(ConstView gram, View out) {
  device_.combine(gram, nullptr, kB, 0, out);
  device_.gemm({gram, false, gram, false, out, kC, 1, true});
  const View diagonal{out.data, out.rows, 1, out.stride + 1};
  device_.combine({one_.view().data, out.rows, 1, 0}, nullptr, kA, 1, diagonal);
}

// An iteration multiplies the matrix by a polynomial in its Gram matrix. So the iterations run on
// that smaller square, and the matrix itself is multiplied once, by the product of the polynomials.
// Squaring the singular values is what needs precise products.
void Orthogonalizer::apply(View matrix, float scale) {
  const bool tall = matrix.rows > matrix.cols;
  const int size = std::min(matrix.rows, matrix.cols);
  const View x = copy_.resize(matrix.rows, matrix.cols);
  const View gram = gram_.resize(size, size), step = step_.resize(size, size);
  View total = total_.resize(size, size), spare = spare_.resize(size, size);

  normalizer_.measure(0, matrix);
  normalizer_.find_factors(1 / kLeastNorm);
  device_.copy(matrix, x);
  device_.scale(x, normalizer_.factor(0));
  device_.gemm({x, tall, x, !tall, gram, 1, 0, true});

  polynomial(gram, total);
  for (int i = 1; i < kIterations; ++i) {
    const View last = i == 1 ? total : step;
    device_.gemm({last, false, gram, false, spare, 1, 0, true});
    device_.gemm({spare, false, last, false, gram, 1, 0, true});
    polynomial(gram, step);
    device_.gemm({step, false, total, false, spare, 1, 0, true});
    std::swap(total, spare);
  }
  device_.gemm({tall ? x : total, false, tall ? total : x, false, matrix, scale, 0, true});
}

}  // namespace buna
