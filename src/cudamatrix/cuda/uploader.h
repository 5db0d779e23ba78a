#pragma once

#include <optional>
#include <vector>

#include "base/span.h"
#include "cudamatrix/cuda/joining.h"
#include "cudamatrix/cuda/stream.h"

namespace buna::gpu {

template <>
inline constexpr int kMostJoined<Transfer> = 32;

// Copies within the card, in one launch. The sources are aligned, and their rows have no gaps.
void scatter(const Stream& stream, Span<const Transfer> transfers);

// Uploads through a ring of pinned memory, so it blocks only when the card is a whole ring behind.
// A minibatch's many arrays cross the bus as one, to a twin of the ring on the card.
class Uploader {
 public:
  // With `early`, they cross on another stream, beside the work that `stream` has queued.
  Uploader(const Stream& stream, bool early);
  ~Uploader();

  void upload(const Transfer& transfer);
  // Queues the uploads so far. It must come before other work on the stream.
  void flush();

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
  size_t segment_used_ = 0, segment_flushed_ = 0;
  std::vector<Transfer> pending_;  // from the twin
};

}  // namespace buna::gpu
