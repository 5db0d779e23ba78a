// A card's memory, and a stream on which work is queued.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <set>
#include <type_traits>

#include "cudamatrix/cuda/card.h"

namespace buna {
class ExchangeWatch;
}

namespace buna::gpu {

// Owns a handle of the CUDA libraries. Nothing can be done about a failure to destroy one.
template <typename Handle, typename Status = cudaError_t>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Status (*)(Handle)>;

// `rows` runs of `width` bytes. A pitch is the distance between the starts of two.
struct Transfer {
  void* to;
  const void* from;
  size_t width;
  size_t rows = 1;
  size_t to_pitch = 0;
  size_t from_pitch = 0;
};

Owned<cudaEvent_t> new_event();

class Stream {
 public:
  explicit Stream(std::shared_ptr<const Card> card);

  const Card& card() const { return *card_; }
  Stream sibling() const { return Stream(card_); }
  // CUDA keeps a current card for each thread.
  void make_current() const;
  // Calls make_current().
  cudaStream_t handle() const;
  // Counts the calls of handle(). While it stands still, nothing has been queued through it.
  int64_t uses() const { return uses_; }
  // Later work waits for what `other` has queued so far.
  void follow(const Stream& other) const;

  // The contents are undefined.
  void* allocate(size_t bytes) const;
  // Waits for the work of all streams. A fault is left for the next checked call to report.
  void drain() const noexcept;
  // Drains first, as queued work may be using the memory.
  void release(void* memory) const noexcept;

  void zero(void* memory, size_t bytes) const;
  // A download is complete after wait().
  void copy(const Transfer& transfer, cudaMemcpyKind kind) const;
  void wait() const;

  // Of the exchanges that this stream may be waiting for.
  std::set<ExchangeWatch*>& watches() const { return watches_; }

 private:
  std::shared_ptr<const Card> card_;
  Owned<cudaStream_t> stream_{nullptr, cudaStreamDestroy};
  Owned<cudaEvent_t> followed_{nullptr, cudaEventDestroy};
  mutable int64_t uses_ = 0;
  mutable std::set<ExchangeWatch*> watches_;
};

}  // namespace buna::gpu
