#pragma once

#include <cmath>

#include "base/random.h"
#include "matrix/matrix.h"

namespace buna {

inline Matrix gaussian_matrix(int rows, int cols, Random& random, double deviation = 1) {
  Matrix matrix(rows, cols);
  for (float& value : matrix.values()) value = static_cast<float>(deviation * random.gaussian());
  return matrix;
}

inline double inner_product(const Matrix& a, const Matrix& b) {
  double sum = 0;
  for (size_t i = 0; i < a.values().size(); ++i) sum += double{a.values()[i]} * b.values().at(i);
  return sum;
}

// a + factor * b.
inline Matrix plus(Matrix a, double factor, const Matrix& b) {
  for (size_t i = 0; i < a.values().size(); ++i) {
    a.values()[i] += static_cast<float>(factor * b.values().at(i));
  }
  return a;
}

inline double norm(const Matrix& a) { return std::sqrt(inner_product(a, a)); }

// NaN if either holds one.
inline double relative_error(const Matrix& got, const Matrix& wanted) {
  return norm(plus(got, -1, wanted)) / norm(wanted);
}

}  // namespace buna
