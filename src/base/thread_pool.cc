#include "base/thread_pool.h"

#include <sched.h>

#include <chrono>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace buna {
namespace {

constexpr int kMaxThreads = 1024;

// The pool whose body this thread is running, and the thread's number there.
thread_local const ThreadPool* running_pool = nullptr;
thread_local int running_thread = 0;

// While it lives, loops that this thread starts on `pool` stay on this thread.
class InsideBody {
 public:
  InsideBody(const ThreadPool* pool, int thread)
      : outer_pool_(std::exchange(running_pool, pool)),
        outer_thread_(std::exchange(running_thread, thread)) {}
  ~InsideBody() {
    running_pool = outer_pool_;
    running_thread = outer_thread_;
  }

 private:
  const ThreadPool* outer_pool_;
  int outer_thread_;
};

// A step is hundreds of short loops; sleeping between them would cost a wake-up each.
template <typename Condition>
void spin_briefly(const Condition& done) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(80);
  while (!done() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
}

}  // namespace

int default_thread_count() {
  for (const char* name : {"OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "NSLOTS"}) {
    const char* value = std::getenv(name);
    // OMP_NUM_THREADS may be a list, whose first number is the outermost level's.
    const long count = value ? std::strtol(value, nullptr, 10) : 0;
    if (count > 0) return static_cast<int>(std::min<long>(count, kMaxThreads));
  }
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return kMaxThreads;  // the call fails only on a machine with more cores than that
}

ThreadPool::ThreadPool(int threads) {
  if (threads < 0 || threads > kMaxThreads) {
    fail("cannot run {} threads; choose 1 to {}, or 0 for the default", threads, kMaxThreads);
  }
  if (threads == 0) threads = default_thread_count();
  workers_.reserve(threads);
  try {
    while (size() < threads) workers_.emplace_back([this, thread = size()] { work(thread); });
  } catch (const std::exception& error) {
    BUNA_WARN("Only {} of {} threads could start ({}); see ulimit -u, -v and -d", size(), threads,
              error.what());
  }
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    ++generation_;
  }
  started_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

int ThreadPool::available() const { return running_pool == this ? 1 : size(); }

void ThreadPool::run(int64_t count, const void* context, Call call) {
  if (count <= 1 || available() == 1) {
    const int thread = running_pool == this ? running_thread : 0;
    const InsideBody inside(this, thread);
    for (int64_t task = 0; task < count; ++task) call(context, task, thread);
    return;
  }
  std::unique_lock lock(mutex_);
  count_ = count;
  context_ = context;
  call_ = call;
  next_task_ = 0;
  open_ = true;
  ++generation_;
  lock.unlock();
  started_.notify_all();
  take_tasks(0);

  // Waits only for workers that joined: one that the system has not yet woken holds nobody up.
  spin_briefly([this] { return joined_ == 0; });
  lock.lock();
  open_ = false;
  finished_.wait(lock, [this] { return joined_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::take_tasks(int thread) {
  const InsideBody inside(this, thread);
  try {
    for (int64_t task = next_task_++; task < count_; task = next_task_++) {
      call_(context_, task, thread);
    }
  } catch (...) {
    next_task_ = count_;
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

void ThreadPool::work(int thread) {
  uint64_t seen = 0;
  while (true) {
    const auto has_news = [&] { return generation_ != seen; };
    spin_briefly(has_news);
    std::unique_lock lock(mutex_);
    started_.wait(lock, has_news);
    if (stopping_) return;
    seen = generation_;
    if (!open_) continue;
    ++joined_;
    lock.unlock();
    take_tasks(thread);
    lock.lock();
    if (--joined_ == 0) finished_.notify_one();
  }
}

}  // namespace buna
