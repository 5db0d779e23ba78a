#include "cudamatrix/cuda/uploader.h"

#include <algorithm>
#include <cstring>

#include "cudamatrix/cuda/status.h"

namespace buna::gpu {

namespace {

bool targets_overlap(const Transfer& a, const Transfer& b) {
  const auto begin = [](const Transfer& t) { return reinterpret_cast<uintptr_t>(t.to); };
  const auto end = [&](const Transfer& t) {
    return begin(t) + (t.rows - 1) * t.to_pitch + t.width;
  };
  return begin(a) < end(b) && begin(b) < end(a);
}

}  // namespace

Uploader::Uploader(const Stream& stream, bool early) : stream_(stream) {
  stream.make_current();
  void* ring = nullptr;
  BUNA_CUDA_CALL(cudaMallocHost, &ring, kSegments * kSegmentBytes);
  ring_.reset(ring);
  while (segment_copied_.size() < kSegments) segment_copied_.push_back(new_event());
  if (early) early_stream_ = stream.sibling();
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
  const auto overwritten = [&](const Transfer& other) { return targets_overlap(other, transfer); };
  if (pending_.size() == kMostJoined<Transfer> ||
      std::any_of(pending_.begin(), pending_.end(), overwritten)) {
    flush();
  }
  const size_t offset = take(rows * width);
  char* pinned = static_cast<char*>(ring_.get()) + offset;
  for (size_t r = 0; r < rows; ++r) {
    std::memcpy(pinned + r * width, static_cast<const char*>(from) + r * from_pitch, width);
  }
  pending_.push_back({to, static_cast<char*>(twin_.get()) + offset, width, rows, to_pitch, width});
}

void Uploader::flush() {
  if (pending_.empty()) return;
  const size_t offset = segment_ * kSegmentBytes + segment_flushed_;
  const Transfer crossing{static_cast<char*>(twin_.get()) + offset,
                          static_cast<char*>(ring_.get()) + offset,
                          segment_used_ - segment_flushed_};
  segment_flushed_ = segment_used_;
  (early_stream_ ? *early_stream_ : stream_).copy(crossing, cudaMemcpyHostToDevice);
  if (early_stream_) stream_.follow(*early_stream_);
  scatter(stream_, pending_);
  pending_.clear();
}

size_t Uploader::take(size_t bytes) {
  if (segment_used_ + bytes > kSegmentBytes) {
    flush();
    BUNA_CUDA_CALL(cudaEventRecord, segment_copied_[segment_].get(), stream_.handle());
    segment_ = (segment_ + 1) % kSegments;
    segment_used_ = segment_flushed_ = 0;
    BUNA_CUDA_CALL(cudaEventSynchronize, segment_copied_[segment_].get());
  }
  const size_t offset = segment_ * kSegmentBytes + segment_used_;
  segment_used_ += (bytes + 63) / 64 * 64;
  return offset;
}

}  // namespace buna::gpu
