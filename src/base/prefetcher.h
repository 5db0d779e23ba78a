#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/cancellation.h"

namespace buna {

// Makes items on a thread of its own, a few ahead of their use. The items are a ring that is filled
// again and again, so their memory is reused.
template <typename Item>
class Prefetcher {
 public:
  // `fill` overwrites its argument with the next item, or returns false at the end.
  explicit Prefetcher(std::function<bool(Item&)> fill, size_t depth = 3)
      : fill_(std::move(fill)), ring_(depth), thread_([this] { produce(); }) {}

  // Waits for a call of `fill` that is under way, cancelling it if it is waiting for input.
  ~Prefetcher() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  // The next item, valid until the next call; null at the end. What `fill` threw is thrown here,
  // after the items before it.
  Item* next() {
    std::unique_lock lock(mutex_);
    released_ = taken_;
    changed_.notify_all();
    const std::chrono::milliseconds interval(kCancellationPollMilliseconds);
    while (!changed_.wait_for(lock, interval, [this] { return filled_ > taken_ || ended_; })) {
      throw_if_cancelled();
    }
    if (filled_ > taken_) return &ring_[taken_++ % ring_.size()];
    if (failure_) std::rethrow_exception(failure_);
    return nullptr;
  }

 private:
  void produce() {
    cancellation_flag = &stopping_;
    std::unique_lock lock(mutex_);
    while (!ended_) {
      changed_.wait(lock, [this] { return filled_ - released_ < ring_.size() || stopping_; });
      if (stopping_) return;
      Item& item = ring_[filled_ % ring_.size()];
      lock.unlock();
      bool filled = false;
      try {
        filled = fill_(item);
      } catch (...) {
        failure_ = std::current_exception();
      }
      lock.lock();
      filled_ += filled ? 1 : 0;
      ended_ = !filled;
      changed_.notify_all();
    }
  }

  std::function<bool(Item&)> fill_;
  std::vector<Item> ring_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t filled_ = 0, taken_ = 0, released_ = 0;
  bool ended_ = false;
  std::atomic<bool> stopping_{false};
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace buna
