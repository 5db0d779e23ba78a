#include "cudamatrix/cuda/uploader.h"

#include <algorithm>
#include <cstring>

#include "cudamatrix/cuda/status.h"

namespace buna::gpu {

Uploader::Uploader(const Stream& stream, bool early) : stream_(stream) {
  stream.make_current();
  void* ring = nullptr;
  BUNA_CUDA_CALL(cudaMallocHost, &ring, kSegments * kSegmentBytes);
  ring_.reset(ring);
  while (segment_copied_.size() < kSegments) segment_copied_.push_back(new_event());
  if (!early) return;
  early_stream_ = stream.sibling();
  twin_.reset(stream.allocate(kSegments * kSegmentBytes));
}

// Queued uploads read the ring.
Uploader::~Uploader() { stream_.drain(); }

void Uploader::upload(const Transfer& transfer) {
  for (size_t offset = 0; offset < transfer.width; offset += kSegmentBytes) {
    const size_t width = std::min(transfer.width - offset, kSegmentBytes);
    const char* from = static_cast<const char*>(transfer.from) + offset;
    char* to = static_cast<char*>(transfer.to) + offset;
    for (size_t first = 0; first < transfer.rows; first += kSegmentBytes / width) {
      const size_t rows = std::min(transfer.rows - first, kSegmentBytes / width);
      upload_piece({to + first * transfer.to_pitch, from + first * transfer.from_pitch, width, rows,
                    transfer.to_pitch, transfer.from_pitch});
    }
  }
}

void Uploader::upload_piece(const Transfer& transfer) {
  const auto& [to, from, width, rows, to_pitch, from_pitch] = transfer;
  const size_t offset = take(rows * width);
  char* pinned = static_cast<char*>(ring_.get()) + offset;
  for (size_t r = 0; r < rows; ++r) {
    std::memcpy(pinned + r * width, static_cast<const char*>(from) + r * from_pitch, width);
  }
  if (!early_stream_)
    return stream_.copy({to, pinned, width, rows, to_pitch, width}, cudaMemcpyHostToDevice);
  char* staged = static_cast<char*>(twin_.get()) + offset;
  early_stream_->copy({staged, pinned, rows * width}, cudaMemcpyHostToDevice);
  stream_.follow(*early_stream_);
  stream_.copy({to, staged, width, rows, to_pitch, width}, cudaMemcpyDeviceToDevice);
}

size_t Uploader::take(size_t bytes) {
  if (segment_used_ + bytes > kSegmentBytes) {
    BUNA_CUDA_CALL(cudaEventRecord, segment_copied_[segment_].get(), stream_.handle());
    segment_ = (segment_ + 1) % kSegments;
    segment_used_ = 0;
    BUNA_CUDA_CALL(cudaEventSynchronize, segment_copied_[segment_].get());
  }
  const size_t offset = segment_ * kSegmentBytes + segment_used_;
  segment_used_ += (bytes + 63) / 64 * 64;
  return offset;
}

}  // namespace buna::gpu
