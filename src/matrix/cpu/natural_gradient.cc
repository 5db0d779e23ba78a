#include <cblas.h>

#include <algorithm>
#include <cmath>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/openblas.h"
#include "matrix/scalar_math.h"

// LAPACK's symmetric eigensolver, which OpenBLAS has but its headers do not declare.
extern "C" void dsyevd_(  // NOLINT(readability-identifier-naming)
    const char* job, const char* triangle, const blasint* n, double* a, const blasint* stride,
    double* eigenvalues, double* work, const blasint* work_size, blasint* int_work,
    const blasint* int_work_size, blasint* status, size_t job_length, size_t triangle_length);

namespace buna::cpu {
namespace {

using DoubleView = BasicView<double>;

// Makes row `index` a unit vector orthogonal to the rows before it, unless it lies in their span.
// `overlaps` has room for `index` numbers.
bool orthonormalize_row(DoubleView rows, int index, double* overlaps) {
  double* row = rows.row(index);
  const double original = cblas_dnrm2(rows.cols, row, 1);
  // The second pass removes what rounding left of the first.
  for (int pass = 0; pass < 2 && index > 0; ++pass) {
    cblas_dgemv(CblasRowMajor, CblasNoTrans, index, rows.cols, 1, rows.data, rows.cols, row, 1, 0,
                overlaps, 1);
    cblas_dgemv(CblasRowMajor, CblasTrans, index, rows.cols, -1, rows.data, rows.cols, overlaps, 1,
                1, row, 1);
  }
  const double remaining = cblas_dnrm2(rows.cols, row, 1);
  if (!(remaining > 1e-9 * original)) return false;
  cblas_dscal(rows.cols, 1 / remaining, row, 1);
  return true;
}

void orthonormalize(DoubleView rows, double* overlaps) {
  int axis = 0;  // there are more axes than rows, so some axis always serves
  for (int i = 0; i < rows.rows; ++i) {
    while (!orthonormalize_row(rows, i, overlaps) && axis < rows.cols) {
      std::fill_n(rows.row(i), rows.cols, 0.0);
      rows(i, axis++) = 1;
    }
  }
}

}  // namespace

void run(Context& /*context*/, const NaturalGradientScale& op) {
  *op.factor = natural_gradient_factor(op);
}

void run(Context& context, const NaturalGradientUpdate& op) {
  if (!is_finite(*op.squared_norm)) return;
  const FisherEstimate& estimate = op.estimate;
  const blasint rank = estimate.basis.rows;
  const int dim = estimate.basis.cols;
  const blasint work_size = 1 + 6 * rank + 2 * rank * rank, int_work_size = 3 + 5 * rank;
  const int64_t size = estimate.basis.size();
  auto* memory = context.general.get<double>(2 * size + int64_t{rank} * (rank + 1) + work_size);
  const DoubleView y{memory, rank, dim, dim}, basis{memory + size, rank, dim, dim};
  const DoubleView vectors{memory + 2 * size, rank, rank, rank};
  double* values = vectors.row(rank);
  double* work = values + rank;
  require_blas_memory(1);

  for (int i = 0; i < rank; ++i) {
    const double kept = (1 - op.eta) * (estimate.spectrum[i] + estimate.spectrum[rank]);
    const double taken = double{op.eta} / op.rows;
    for (int c = 0; c < dim; ++c) y(i, c) = taken * op.product(i, c) + kept * estimate.basis(i, c);
  }
  // Of -Y Y', since LAPACK's eigenvalues ascend. Its column-major vectors are rows here.
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, rank, dim, -1, y.data, dim, 0, vectors.data,
              rank);
  blasint status = 0;
  dsyevd_("V", "U", &rank, vectors.data, &rank, values, work, &work_size,
          context.block.get<blasint>(int_work_size), &int_work_size, &status, 1, 1);
  if (status != 0) return;  // the old estimate still serves
  cblas_dscal(rank, -1, values, 1);

  const bool ill_conditioned = update_fisher_spectrum(op, values);
  for (int i = 0; i < rank; ++i) cblas_dscal(rank, 1 / std::sqrt(values[i]), vectors.row(i), 1);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rank, dim, rank, 1, vectors.data, rank,
              y.data, dim, 0, basis.data, dim);
  if (ill_conditioned) orthonormalize(basis, work);

  const double damping = natural_gradient_damping(estimate);
  for (int i = 0; i < rank; ++i) {
    const double shrinkage = natural_gradient_shrinkage(estimate.spectrum[i], damping);
    for (int c = 0; c < dim; ++c) {
      estimate.basis(i, c) = static_cast<float>(basis(i, c));
      estimate.shrunk_basis(i, c) = static_cast<float>(shrinkage * basis(i, c));
    }
  }
}

}  // namespace buna::cpu
