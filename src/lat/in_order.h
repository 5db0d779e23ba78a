#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "base/thread_pool.h"

namespace buna {

// Lets a reader of groups hand over the items before a bad one, and fail only on its next call.
class LateFailure {
 public:
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }
  // Returns read_more(), or false if that throws.
  template <typename Read>
  bool attempt(const Read& read_more) {
    try {
      return read_more();
    } catch (...) {
      failure_ = std::current_exception();
      return false;
    }
  }

 private:
  std::exception_ptr failure_;
};

// Takes items from read() until it returns no value, calls work(item, thread) on all of the pool's
// threads, and hands the results, which it may move from, to write() in the order of the items.
// Neither read() nor write() runs twice at once. A result is written as soon as its turn has come,
// even while read() waits for input, and only a few results for each thread wait for their turn.
template <typename Read, typename Work, typename Write>
void process_in_order(ThreadPool& pool, const Read& read, const Work& work, const Write& write) {
  constexpr int64_t kAheadPerThread = 16;
  std::mutex reading, writing;
  std::condition_variable progress;
  std::map<int64_t, decltype(work(*read(), 0))> waiting;
  int64_t started = 0, written = 0;
  bool ended = false, failed = false;

  const auto process_one = [&](int thread) {
    std::unique_lock read_lock(reading);
    std::unique_lock write_lock(writing);
    progress.wait(write_lock,
                  [&] { return failed || started - written < kAheadPerThread * pool.size(); });
    if (failed || ended) return false;
    write_lock.unlock();
    ended = true;  // and stays so if read() throws
    auto item = read();
    if (!item) return false;
    ended = false;
    const int64_t number = started++;
    read_lock.unlock();

    auto result = work(std::move(*item), thread);
    write_lock.lock();
    waiting.emplace(number, std::move(result));
    // The count is raised last, so nothing is written after a write() that threw.
    while (auto next = waiting.extract(written)) {
      write(next.mapped());
      ++written;
    }
    progress.notify_all();
    return true;
  };
  pool.for_each(pool.size(), [&](int64_t /*task*/, int thread) {
    try {
      while (process_one(thread)) {
      }
    } catch (...) {
      const std::lock_guard lock(writing);
      failed = true;
      progress.notify_all();
      throw;
    }
  });
}

}  // namespace buna
