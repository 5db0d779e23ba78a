#include "cudamatrix/cuda/stream.h"

#include <exception>

#include "cudamatrix/cuda/status.h"
#include "cudamatrix/cuda_device.h"
#include "cudamatrix/exchange_watch.h"

namespace buna::gpu {

Owned<cudaEvent_t> new_event() {
  cudaEvent_t event = nullptr;
  BUNA_CUDA_CALL(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
  return {event, cudaEventDestroy};
}

Stream::Stream(std::shared_ptr<const Card> card) : card_(std::move(card)) {
  make_current();
  cudaStream_t stream = nullptr;
  BUNA_CUDA_CALL(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
  stream_.reset(stream);
  followed_ = new_event();
}

void Stream::make_current() const { BUNA_CUDA_CALL(cudaSetDevice, card_->index); }

cudaStream_t Stream::handle() const {
  make_current();
  ++uses_;
  return stream_.get();
}

void Stream::follow(const Stream& other) const {
  BUNA_CUDA_CALL(cudaEventRecord, followed_.get(), other.handle());
  BUNA_CUDA_CALL(cudaStreamWaitEvent, handle(), followed_.get(), 0);
}

void* Stream::allocate(size_t bytes) const {
  make_current();
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // or a later call would report it
    size_t free = 0, total = 0;
    BUNA_CUDA_CALL(cudaMemGetInfo, &free, &total);
    throw GpuFull(fmt::format(
        "out of GPU memory: {:.1f} MiB more are needed, and {} has {} of its {} MiB free; use a "
        "smaller minibatch or model",
        bytes / 0x1p20, card_->name, free >> 20, total >> 20));
  }
  check(status, "cudaMalloc");
  return memory;
}

void Stream::drain() const noexcept {
  cudaSetDevice(card_->index);
  for (ExchangeWatch* watch : watches_) watch->set_leaving(std::uncaught_exceptions() > 0);
  cudaDeviceSynchronize();
  for (ExchangeWatch* watch : watches_) watch->set_leaving(false);
}

void Stream::release(void* memory) const noexcept {
  drain();
  cudaFree(memory);
}

void Stream::zero(void* memory, size_t bytes) const {
  if (bytes > 0) BUNA_CUDA_CALL(cudaMemsetAsync, memory, 0, bytes, handle());
}

void Stream::wait() const {
  const cudaError_t status = cudaStreamSynchronize(handle());
  for (const ExchangeWatch* watch : watches_) watch->check();
  check(status, "cudaStreamSynchronize");
}

void Stream::copy(const Transfer& transfer, cudaMemcpyKind kind) const {
  const auto& [to, from, width, rows, to_pitch, from_pitch] = transfer;
  if (width == 0 || rows == 0) return;
  if (rows == 1 || (to_pitch == width && from_pitch == width)) {
    BUNA_CUDA_CALL(cudaMemcpyAsync, to, from, rows * width, kind, handle());
  } else {
    BUNA_CUDA_CALL(cudaMemcpy2DAsync, to, to_pitch, from, from_pitch, width, rows, kind, handle());
  }
}

}  // namespace buna::gpu
