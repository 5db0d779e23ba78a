#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/quad.cuh"

namespace buna::gpu {

void BackEnd::fill(View out, float value) {
  for_each_quad(stream_, out, [=] __device__(int r, int q) {
    store_quad(out, r, q, {{value, value, value, value}});
  });
}

void BackEnd::combine(ConstView in, const int32_t* rows, float alpha, float beta, View out) {
  for_each_quad(stream_, out, [=] __device__(int r, int q) {
    const Quad x = load_quad(in, rows ? rows[r] : r, q);
    if (beta == 0) return store_quad(out, r, q, make_quad([&](int i) { return alpha * x[i]; }));
    const Quad old = load_quad(out, r, q);
    store_quad(out, r, q, make_quad([&](int i) { return alpha * x[i] + beta * old[i]; }));
  });
}

void BackEnd::multiply(ConstView a, ConstView b, float alpha, View out) {
  for_each_quad(stream_, out, [=] __device__(int r, int q) {
    const Quad x = load_quad(a, r, q), y = load_quad(b, r, q);
    store_quad(out, r, q, make_quad([&](int i) { return alpha * x[i] * y[i]; }));
  });
}

void BackEnd::scale(View out, const float* factor) {
  for_each_quad(stream_, out, [=] __device__(int r, int q) {
    const Quad x = load_quad(out, r, q);
    store_quad(out, r, q, make_quad([&](int i) { return x[i] * *factor; }));
  });
}

// A thread writes a run of rows, as the elements of `column` lie far apart and are dear to read.
void BackEnd::broadcast(ConstView column, View out) {
  constexpr int kRun = 16;
  for_each_element(
      stream_, divide_up(out.rows, kRun), quads(out.cols), [=] __device__(int run, int q) {
        const Quad x =
            make_quad([&](int i) { return 4 * q + i < out.cols ? column(4 * q + i, 0) : 0.F; });
        for (int r = run * kRun; r < out.rows && r < (run + 1) * kRun; ++r)
          store_quad(out, r, q, x);
      });
}

}  // namespace buna::gpu
