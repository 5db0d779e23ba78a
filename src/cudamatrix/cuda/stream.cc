#include "cudamatrix/cuda/stream.h"

#include <algorithm>
#include <cstring>

#include "cudamatrix/cuda/status.h"

namespace buna::gpu {

namespace {

cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  BUNA_CUDA_CALL(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
  return event;
}

}  // namespace

Stream::Stream(std::shared_ptr<const Card> card) : card_(std::move(card)) {
  make_current();
  cudaStream_t stream = nullptr;
  BUNA_CUDA_CALL(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
  stream_.reset(stream);
  followed_.reset(new_event());
}

// Queued uploads read the ring.
Stream::~Stream() { cudaStreamSynchronize(stream_.get()); }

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
    fail(
        "out of GPU memory: {:.1f} MiB more are needed, and {} has {} of its {} MiB free; use a "
        "smaller minibatch or model",
        bytes / 0x1p20, card_->name, free >> 20, total >> 20);
  }
  check(status, "cudaMalloc");
  return memory;
}

// These calls fail only after a fault, which the next checked call reports too.
void Stream::release(void* memory) const noexcept {
  cudaSetDevice(card_->index);
  cudaDeviceSynchronize();
  cudaFree(memory);
}

void Stream::zero(void* memory, size_t bytes) const {
  if (bytes > 0) BUNA_CUDA_CALL(cudaMemsetAsync, memory, 0, bytes, handle());
}

void Stream::upload(const Transfer& transfer) {
  for (size_t offset = 0; offset < transfer.width; offset += kSegmentBytes) {
    const size_t width = std::min(transfer.width - offset, kSegmentBytes);
    const char* from = static_cast<const char*>(transfer.from) + offset;
    char* to = static_cast<char*>(transfer.to) + offset;
    for (size_t first = 0; first < transfer.rows; first += kSegmentBytes / width) {
      const size_t rows = std::min(transfer.rows - first, kSegmentBytes / width);
      char* pinned = take_from_ring(rows * width);
      for (size_t r = 0; r < rows; ++r) {
        std::memcpy(pinned + r * width, from + (first + r) * transfer.from_pitch, width);
      }
      copy({to + first * transfer.to_pitch, pinned, width, rows, transfer.to_pitch, width},
           cudaMemcpyHostToDevice);
    }
  }
}

void Stream::wait() const { BUNA_CUDA_CALL(cudaStreamSynchronize, handle()); }

void Stream::copy(const Transfer& transfer, cudaMemcpyKind kind) const {
  const auto& [to, from, width, rows, to_pitch, from_pitch] = transfer;
  if (width == 0 || rows == 0) return;
  if (rows == 1 || (to_pitch == width && from_pitch == width)) {
    BUNA_CUDA_CALL(cudaMemcpyAsync, to, from, rows * width, kind, handle());
  } else {
    BUNA_CUDA_CALL(cudaMemcpy2DAsync, to, to_pitch, from, from_pitch, width, rows, kind, handle());
  }
}

void Stream::make_ring() {
  make_current();
  while (segment_copied_.size() < kSegments)
    segment_copied_.emplace_back(new_event(), cudaEventDestroy);
  void* ring = nullptr;
  BUNA_CUDA_CALL(cudaMallocHost, &ring, kSegments * kSegmentBytes);
  ring_.reset(ring);
}

char* Stream::take_from_ring(size_t bytes) {
  if (!ring_) make_ring();
  if (segment_used_ + bytes > kSegmentBytes) {
    BUNA_CUDA_CALL(cudaEventRecord, segment_copied_[segment_].get(), handle());
    segment_ = (segment_ + 1) % kSegments;
    segment_used_ = 0;
    BUNA_CUDA_CALL(cudaEventSynchronize, segment_copied_[segment_].get());
  }
  char* start = static_cast<char*>(ring_.get()) + segment_ * kSegmentBytes + segment_used_;
  segment_used_ += (bytes + 63) / 64 * 64;
  return start;
}

}  // namespace buna::gpu
