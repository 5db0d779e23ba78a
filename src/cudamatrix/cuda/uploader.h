#pragma once

#include <optional>
#include <vector>

#include "cudamatrix/cuda/stream.h"

namespace buna::gpu {

// Uploads through a ring of pinned memory, so it blocks only when the card is a whole ring behind.
class Uploader {
 public:
  // With `early`, the bytes cross the bus on another stream, to a twin of the ring on the card.
  // Then only a copy within the card waits for the work that `stream` has queued.
  Uploader(const Stream& stream, bool early);
  ~Uploader();

  void upload(const Transfer& transfer);

 private:
  static constexpr size_t kSegmentBytes = size_t{1} << 20;
  static constexpr size_t kSegments = 16;

  // `transfer` fits in a segment.
  void upload_piece(const Transfer& transfer);
  // Returns their offset in the ring.
  size_t take(size_t bytes);

  const Stream& stream_;
  std::optional<Stream> early_stream_;
  Owned<void*> ring_{nullptr, cudaFreeHost}, twin_{nullptr, cudaFree};
  std::vector<Owned<cudaEvent_t>> segment_copied_;
  size_t segment_ = 0;
  size_t segment_used_ = 0;
};

}  // namespace buna::gpu
