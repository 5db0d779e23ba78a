// Our matrix products beside OpenBLAS's, in the shapes that training uses. The square product is
// the machine's ceiling.
#include <benchmark/benchmark.h>
#include <cblas.h>

#include "base/random.h"
#include "base/thread_pool.h"
#include "matrix/cpu_device.h"
#include "matrix/device_array.h"

namespace buna {
namespace {

struct Shape {
  const char* name;
  int rows, cols, depth;
  bool transpose_a, transpose_b;
};

constexpr Shape kShapes[] = {
    {"square", 2048, 2048, 2048, false, false},
    {"forward-256", 4096, 1024, 256, false, true},
    {"input-gradient-256", 4096, 256, 1024, false, false},
    {"weight-gradient-256", 1024, 256, 4096, true, false},
    {"forward-1024", 4096, 4096, 1024, false, true},
    {"weight-gradient-1024", 4096, 1024, 4096, true, false},
    {"natural-gradient", 4096, 80, 1024, false, true},
    {"sampled-output", 256, 512, 256, false, true},
    {"recurrent-step", 64, 1024, 256, false, true},
};

DeviceMatrix random_matrix(Device& device, int rows, int cols, bool transposed) {
  Matrix host(transposed ? cols : rows, transposed ? rows : cols);
  Random random(rows);
  for (float& value : host.values()) value = static_cast<float>(random.uniform() - 0.5);
  return {device, host.view()};
}

void product(benchmark::State& state, const Shape& shape, bool ours) {
  const auto device = make_cpu_device(0);
  const DeviceMatrix a = random_matrix(*device, shape.rows, shape.depth, shape.transpose_a);
  const DeviceMatrix b = random_matrix(*device, shape.depth, shape.cols, shape.transpose_b);
  const DeviceMatrix c = random_matrix(*device, shape.rows, shape.cols, false);
  const Gemm op{a.view(), shape.transpose_a, b.view(), shape.transpose_b, c.view()};
  if (!ours) openblas_set_num_threads(default_thread_count());
  while (state.KeepRunning()) {
    if (ours) {
      device->run(op);
    } else {
      cblas_sgemm(CblasRowMajor, op.transpose_a ? CblasTrans : CblasNoTrans,
                  op.transpose_b ? CblasTrans : CblasNoTrans, shape.rows, shape.cols, shape.depth,
                  1, op.a.data, op.a.stride, op.b.data, op.b.stride, 0, op.c.data, op.c.stride);
    }
  }
  state.counters["flops"] = {2.0 * shape.rows * shape.cols * shape.depth,
                             benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) {
  // OpenBLAS goes last, as its threads keep spinning after a call.
  for (const bool ours : {true, false}) {
    for (const buna::Shape& shape : buna::kShapes) {
      const std::string name = std::string(shape.name) + (ours ? "/buna" : "/openblas");
      benchmark::RegisterBenchmark(name.c_str(), buna::product, shape, ours)
          ->UseRealTime()
          ->Unit(benchmark::kMillisecond);
    }
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
