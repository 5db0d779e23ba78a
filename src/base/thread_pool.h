#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace buna {

// OMP_NUM_THREADS, else the scheduler's allotment (SLURM_CPUS_PER_TASK, NSLOTS), else the cores
// that this process may use.
int default_thread_count();

// Runs loops on a fixed set of threads, the caller's among them. A loop allocates nothing. Idle
// workers sleep after some tens of microseconds, so that jobs share a machine well.
// One thread at a time may start loops.
class ThreadPool {
 public:
  // 0 means default_thread_count().
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  // Calls body(task, thread) for each task in [0, count) and waits. `thread` is in [0, size()) and
  // tells apart the calls that run at one time. A loop started from a body runs on that body's
  // thread. The first exception is rethrown here.
  template <typename Body>
  void for_each(int64_t count, const Body& body) {
    run(count, &body, [](const void* context, int64_t task, int thread) {
      (*static_cast<const Body*>(context))(task, thread);
    });
  }

  // The threads that a loop started from here would use: 1 inside a body.
  int available() const;

 private:
  using Call = void (*)(const void* context, int64_t task, int thread);

  void run(int64_t count, const void* context, Call call);
  void take_tasks(int thread);
  void work(int thread);

  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable started_, finished_;
  std::atomic<uint64_t> generation_{0};
  std::atomic<int64_t> next_task_{0};
  std::atomic<int> joined_{0};  // workers inside the current loop
  bool open_ = false;           // whether a worker may still join it
  bool stopping_ = false;
  int64_t count_ = 0;
  const void* context_ = nullptr;
  Call call_ = nullptr;
  std::exception_ptr failure_;
};

}  // namespace buna
