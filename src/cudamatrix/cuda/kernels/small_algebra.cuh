// Linear algebra on matrices small enough for one block, all of whose threads must make each call.
#pragma once

#include "base/random.h"
#include "cudamatrix/cuda/kernels/launch.cuh"
#include "matrix/scalar_math.h"

namespace buna::gpu {

using DoubleView = BasicView<double>;

// Holds only the lower triangle.
struct Symmetric {
  double* data = nullptr;
  int size = 0;

  BUNA_HOST_DEVICE int elements() const { return size * (size + 1) / 2; }
  __device__ double& operator()(int r, int c) const {
    return r < c ? data[c * (c + 1) / 2 + r] : data[r * (r + 1) / 2 + c];
  }
};

struct IndexPair {
  int p, q;
};

// A round-robin tournament: in size - 1 rounds of size / 2 disjoint pairs, every two indexes meet.
__device__ inline IndexPair tournament_pair(int size, int round, int pair) {
  const int wheel = size - 1, p = round + pair, q = round - pair;
  return {p < wheel ? p : p - wheel, pair == 0 ? wheel : q < 0 ? q + wheel : q};
}

struct Rotation {
  double cos, sin;

  __device__ void apply(double& first, double& second) const {
    const double rotated = cos * first - sin * second;
    second = sin * first + cos * second;
    first = rotated;
  }
};

// Zeroes a(p, q), unless it is negligible beside the two diagonal elements.
__device__ inline Rotation jacobi_rotation(Symmetric a, IndexPair pair) {
  const double pp = a(pair.p, pair.p), qq = a(pair.q, pair.q), pq = a(pair.p, pair.q);
  if (!(pq * pq > 1e-18 * fabs(pp * qq))) return {1, 0};
  const double half_gap = (qq - pp) / 2;
  const double tan = pq / (half_gap + copysign(sqrt(half_gap * half_gap + pq * pq), half_gap));
  const double cos = 1 / sqrt(1 + tan * tan);
  return {cos, tan * cos};
}

// Rotates the four elements where two pairs cross.
__device__ inline void rotate_crossing(Symmetric a, IndexPair rows, Rotation of_rows,
                                       IndexPair cols, Rotation of_cols) {
  double pp = a(rows.p, cols.p), pq = a(rows.p, cols.q);
  double qp = a(rows.q, cols.p), qq = a(rows.q, cols.q);
  of_rows.apply(pp, qp);
  of_rows.apply(pq, qq);
  of_cols.apply(pp, pq);
  of_cols.apply(qp, qq);
  if (rows.p == cols.p && of_rows.sin != 0) pq = qp = 0;
  a(rows.p, cols.p) = pp;
  a(rows.p, cols.q) = pq;
  a(rows.q, cols.p) = qp;
  a(rows.q, cols.q) = qq;
}

// Jacobi's method, with a round's disjoint rotations applied at once. Leaves the eigenvalues of
// `a`, which is of even size, on its diagonal, and the eigenvectors in the rows of
// `vectors`. `rotations` is scratch for size / 2.
__device__ inline void diagonalize(Symmetric a, DoubleView vectors, Rotation* rotations) {
  constexpr int kMostSweeps = 30;
  const int size = a.size, pairs = size / 2;
  share_in_block(size * size, [&](int i) { vectors(i / size, i % size) = i / size == i % size; });
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    int rotated = 0;
    for (int round = 0; round < size - 1; ++round) {
      share_in_block(pairs, [&](int i) {
        rotations[i] = jacobi_rotation(a, tournament_pair(size, round, i));
        rotated += rotations[i].sin != 0;
      });
      __syncthreads();
      share_in_block(pairs * pairs, [&](int task) {
        const int i = task / pairs, j = task % pairs;
        const IndexPair rows = tournament_pair(size, round, i);
        const Rotation rotation = rotations[i];
        if (j <= i)
          rotate_crossing(a, rows, rotation, tournament_pair(size, round, j), rotations[j]);
        rotation.apply(vectors(rows.p, j), vectors(rows.q, j));
        rotation.apply(vectors(rows.p, pairs + j), vectors(rows.q, pairs + j));
      });
      __syncthreads();
    }
    if (block_sum(rotated) == 0) return;
  }
}

// Scales a row to length 1, and returns its former squared length. Other threads may read the row
// afterwards.
__device__ inline double normalize(float* row, int dim) {
  const double squares =
      block_sum<double>(dim, [&](int c) { return static_cast<double>(row[c]) * row[c]; });
  const double factor = 1 / sqrt(squares);
  share_in_block(dim, [&](int c) { row[c] = static_cast<float>(row[c] * factor); });
  __syncthreads();
  return squares;
}

// Takes from row r its components along the rows before it.
__device__ inline void project_out(View basis, int r, double* components) {
  for (int i = threadIdx.x / kWarp; i < r; i += blockDim.x / kWarp) {
    double sum = 0;
    for (int c = threadIdx.x % kWarp; c < basis.cols; c += kWarp) {
      sum += static_cast<double>(basis(i, c)) * basis(r, c);
    }
    sum = warp_sum(sum);
    if (threadIdx.x % kWarp == 0) components[i] = sum;
  }
  __syncthreads();
  share_in_block(basis.cols, [&](int c) {
    double value = basis(r, c);
    for (int i = 0; i < r; ++i) value -= components[i] * basis(i, c);
    basis(r, c) = static_cast<float>(value);
  });
}

// Gram-Schmidt, repeated for a row until little is taken from it. A row of which nothing is left
// starts again from noise. `components` is scratch, one for each row.
__device__ inline void orthonormalize(View basis, double* components) {
  constexpr int kMostPasses = 8;
  for (int r = 0; r < basis.rows; ++r) {
    float* row = basis.row(r);
    normalize(row, basis.cols);
    for (int pass = 0; pass < kMostPasses; ++pass) {
      project_out(basis, r, components);
      const double left = normalize(row, basis.cols);
      if (left > 0.5) break;
      if (left > 1e-10) continue;  // false for the NaN that a row of zeros gives
      share_in_block(basis.cols,
                     [&](int c) { row[c] = static_cast<int32_t>(mix(r * kMostPasses + pass, c)); });
      normalize(row, basis.cols);
    }
  }
}

}  // namespace buna::gpu
