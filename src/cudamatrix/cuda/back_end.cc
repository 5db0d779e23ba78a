#include "cudamatrix/cuda/back_end.h"

namespace buna::gpu {
namespace {

Transfer transfer(View to, ConstView from) {
  BUNA_ASSERT(to.rows == from.rows && to.cols == from.cols);
  return {to.data,
          from.data,
          to.cols * sizeof(float),
          static_cast<size_t>(to.rows),
          to.stride * sizeof(float),
          from.stride * sizeof(float)};
}

}  // namespace

std::unique_ptr<Device> open_device(GpuPrecision precision) {
  auto device = std::make_unique<BackEnd>(precision);
  // A build that has no code for this card fails here, while the CPU can still be chosen.
  with_context(device->description(), [&] {
    const DeviceMatrix probe(*device, 1, 1);
    device->fill(probe.view(), 0);
    device->synchronize();
  });
  return device;
}

BackEnd::BackEnd(GpuPrecision precision) : stream_(choose_card()), blas_(stream_, precision) {}

std::string BackEnd::description() const {
  const Card& card = stream_.card();
  return fmt::format("GPU {}, {} ({} MiB free, {} products)", card.index, card.name,
                     card.free_bytes >> 20, blas_.uses_tf32() ? "TF32" : "fp32");
}

void* BackEnd::allocate(size_t bytes) {
  void* memory = stream_.allocate(bytes);
  ++counters_.allocations;
  stream_.zero(memory, bytes);
  return memory;
}

void BackEnd::release(void* memory, size_t /*bytes*/) noexcept { stream_.release(memory); }

void BackEnd::upload(void* to, const void* from, size_t bytes) {
  stream_.upload({to, from, bytes});
}

void BackEnd::upload(View to, ConstView from) { stream_.upload(transfer(to, from)); }

void BackEnd::download(void* to, const void* from, size_t bytes) {
  stream_.download({to, from, bytes});
  synchronize();
}

void BackEnd::download(View to, ConstView from) {
  stream_.download(transfer(to, from));
  synchronize();
}

void BackEnd::synchronize() {
  ++counters_.waits;
  stream_.wait();
}

void BackEnd::gemm(const Gemm& op) {
  if (op.c.empty()) return;
  if (!op.a.empty()) {
    blas_.multiply(op);
  } else if (op.beta == 0) {
    fill(op.c, 0);
  } else {
    combine(op.c, nullptr, op.beta, 0, op.c);
  }
}

}  // namespace buna::gpu
