// Memory-bound kernels give each thread four neighbouring elements, which it moves as 16 bytes
// wherever their address allows. Quad q of a row is its columns 4q to 4q + 3.
#pragma once

#include <utility>

#include "cudamatrix/cuda/kernels/joined.cuh"
#include "matrix/view.h"

namespace buna::gpu {

template <typename T>
struct alignas(4 * sizeof(T)) BasicQuad {
  T values[4];

  __device__ T& operator[](int i) { return values[i]; }
  __device__ T operator[](int i) const { return values[i]; }
};
using Quad = BasicQuad<float>;

inline int quads(int cols) { return divide_up(cols, 4); }

template <typename Element>
__device__ Quad make_quad(const Element& element) {
  return {{element(0), element(1), element(2), element(3)}};
}

template <typename T>
__device__ bool is_whole_quad(const T* start, int count) {
  return count >= 4 && reinterpret_cast<uintptr_t>(start) % (4 * sizeof(T)) == 0;
}

// Elements past the end of the row are zeros.
__device__ inline Quad load_quad(ConstView from, int r, int q) {
  const float* start = &from(r, 4 * q);
  const int count = from.cols - 4 * q;
  if (is_whole_quad(start, count)) return *reinterpret_cast<const Quad*>(start);
  return make_quad([&](int i) { return i < count ? start[i] : 0.F; });
}

template <typename T>
__device__ void store_quad(BasicView<T> to, int r, int q, const BasicQuad<T>& quad) {
  T* start = &to(r, 4 * q);
  const int count = to.cols - 4 * q;
  if (is_whole_quad(start, count)) {
    *reinterpret_cast<BasicQuad<T>*>(start) = quad;
    return;
  }
  for (int i = 0; i < 4; ++i) {
    if (i < count) start[i] = quad[i];
  }
}

// For join().
inline std::pair<int, int> size_in_quads(ConstView shape) {
  return {shape.rows, quads(shape.cols)};
}

// Calls body(r, q) once for each quad of `shape`.
template <typename Body>
void for_each_quad(const Stream& stream, ConstView shape, Body body) {
  for_each_element(stream, shape.rows, quads(shape.cols), body);
}

}  // namespace buna::gpu
