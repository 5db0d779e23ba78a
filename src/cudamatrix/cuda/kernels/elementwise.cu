#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/quad.cuh"

namespace buna::gpu {

void BackEnd::perform(Span<const Fill> ops) {
  const auto size = [](const Fill& op) { return size_in_quads(op.out); };
  for_each_element(stream_, ops, size, [] __device__(const Fill& op, int r, int q) {
    store_quad(op.out, r, q, {{op.value, op.value, op.value, op.value}});
  });
}

void BackEnd::perform(Span<const Combine> ops) {
  const auto size = [](const Combine& op) { return size_in_quads(op.out); };
  for_each_element(stream_, ops, size, [] __device__(const Combine& op, int r, int q) {
    const Quad x = load_quad(op.in, op.rows ? op.rows[r] : r, q);
    if (op.beta == 0)
      return store_quad(op.out, r, q, make_quad([&](int i) { return op.alpha * x[i]; }));
    const Quad old = load_quad(op.out, r, q);
    store_quad(op.out, r, q, make_quad([&](int i) { return op.alpha * x[i] + op.beta * old[i]; }));
  });
}

void BackEnd::perform(const Multiply& op) {
  for_each_quad(stream_, op.out, [=] __device__(int r, int q) {
    const Quad x = load_quad(op.a, r, q), y = load_quad(op.b, r, q);
    store_quad(op.out, r, q, make_quad([&](int i) { return op.alpha * x[i] * y[i]; }));
  });
}

void BackEnd::perform(const Scale& op) {
  for_each_quad(stream_, op.out, [=] __device__(int r, int q) {
    const Quad x = load_quad(op.out, r, q);
    store_quad(op.out, r, q, make_quad([&](int i) { return x[i] * *op.factor; }));
  });
}

// A thread writes a run of rows, as the elements of `column` lie far apart and are dear to read.
void BackEnd::perform(const Broadcast& op) {
  constexpr int kRun = 16;
  for_each_element(
      stream_, divide_up(op.out.rows, kRun), quads(op.out.cols), [=] __device__(int run, int q) {
        const Quad x = make_quad(
            [&](int i) { return 4 * q + i < op.out.cols ? op.column(4 * q + i, 0) : 0.F; });
        for (int r = run * kRun; r < op.out.rows && r < (run + 1) * kRun; ++r)
          store_quad(op.out, r, q, x);
      });
}

}  // namespace buna::gpu
