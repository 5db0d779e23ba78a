#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/launch.cuh"

namespace buna::gpu {

void BackEnd::fill(View out, float value) {
  for_each_element(stream_, out.rows, out.cols,
                   [=] __device__(int r, int c) { out(r, c) = value; });
}

void BackEnd::combine(ConstView in, const int32_t* rows, float alpha, float beta, View out) {
  for_each_element(stream_, out.rows, out.cols, [=] __device__(int r, int c) {
    const float value = alpha * in(rows ? rows[r] : r, c);
    out(r, c) = beta == 0 ? value : value + beta * out(r, c);
  });
}

void BackEnd::multiply(ConstView a, ConstView b, float alpha, View out) {
  for_each_element(stream_, out.rows, out.cols,
                   [=] __device__(int r, int c) { out(r, c) = alpha * a(r, c) * b(r, c); });
}

void BackEnd::scale(View out, const float* factor) {
  for_each_element(stream_, out.rows, out.cols,
                   [=] __device__(int r, int c) { out(r, c) *= *factor; });
}

void BackEnd::broadcast(ConstView column, View out) {
  for_each_element(stream_, out.rows, out.cols,
                   [=] __device__(int r, int c) { out(r, c) = column(c, 0); });
}

}  // namespace buna::gpu
