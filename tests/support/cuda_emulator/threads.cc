// The threads of a block are fibers, which give way to each other at barriers and shuffles.

// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <memory>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "support/cuda_emulator/internals.h"

namespace buna::emulator {
namespace {

constexpr unsigned kWarp = 32;
constexpr size_t kStackBytes = 64 * 1024 + 320;  // not a power of two, to spare the cache

// A place to go on from. Unlike swapcontext(), _longjmp() makes no system call.
struct Place {
  jmp_buf registers;
};

[[gnu::noinline]] void jump(Place& from, Place& to) {
  if (_setjmp(from.registers) == 0) _longjmp(to.registers, 1);
}

struct Fiber {
  Place place;
  std::array<char, kStackBytes> stack;
};

struct Thread {
  Fiber* fiber = nullptr;  // while it is under way
  unsigned shuffles = 0;
};

struct Warp {
  std::vector<unsigned> waiting;
  // Alternate shuffles use alternate halves, as a thread may be one ahead of another.
  std::array<std::array<uint64_t, kWarp>, 2> offers;
};

class Scheduler {
 public:
  void run_grid(dim3 blocks, unsigned threads, const std::function<void()>& body) {
    gridDim = blocks;
    blockDim = dim3(threads);
    body_ = &body;
    for (const unsigned block : some_order(blocks.x * blocks.y)) {
      blockIdx = dim3(block % blocks.x, block / blocks.x);
      run_block();
    }
  }

  void barrier(int line) {
    if (!at_barrier_.empty() && line != barrier_line_)
      fault_ = "threads wait at different barriers";
    barrier_line_ = line;
    wait(at_barrier_, blockDim.x);
  }

  uint64_t exchange(unsigned mask, uint64_t bits, int distance) {
    if (mask != 0xffffffffU) fault_ = "only whole warps can shuffle here";
    Warp& warp = warps_[threadIdx.x / kWarp];
    auto& offers = warp.offers[threads_[threadIdx.x].shuffles++ % 2];
    offers[threadIdx.x % kWarp] = bits;
    wait(warp.waiting, kWarp);
    return offers[(threadIdx.x ^ distance) % kWarp];
  }

 private:
  // Ascending, descending or shuffled.
  std::vector<unsigned> some_order(unsigned count) {
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0);
    const uint64_t kind = random_.below(3);
    if (kind == 1) std::reverse(order.begin(), order.end());
    if (kind == 2) random_.shuffle(order);
    return order;
  }

  void run_block() {
    threads_.assign(blockDim.x, {});
    warps_.resize((blockDim.x + kWarp - 1) / kWarp);
    ready_ = some_order(blockDim.x);
    finished_ = 0;
    jump(host_, next());
    if (!fault_ && finished_ < blockDim.x) fault_ = "not all threads reach a barrier or shuffle";
    if (!fault_) return;
    const char* fault = fault_;
    *this = Scheduler();  // drops the stuck fibers
    fail("{}", fault);
  }

  // The last to arrive makes all ready. They go on before any other thread, so that a warp gets as
  // far ahead of the rest as it can.
  void wait(std::vector<unsigned>& waiting, unsigned expected) {
    Fiber* own = threads_[threadIdx.x].fiber;
    waiting.push_back(threadIdx.x);
    if (waiting.size() == expected) {
      if (random_.below(2) == 0) std::reverse(waiting.begin(), waiting.end());
      ready_.insert(ready_.end(), waiting.begin(), waiting.end());
      waiting.clear();
    }
    pass_on(own);
  }

  void pass_on(Fiber* own) {
    Place& place = next();
    if (&place != &own->place) jump(own->place, place);
  }

  Place& next() {
    if (ready_.empty()) return host_;
    threadIdx.x = ready_.back();
    ready_.pop_back();
    Thread& thread = threads_[threadIdx.x];
    if (!thread.fiber) {
      if (idle_.empty()) add_fiber();
      thread.fiber = idle_.back();
      idle_.pop_back();
    }
    return thread.fiber->place;
  }

  void add_fiber() {
    Fiber* fiber = fibers_.emplace_back(std::make_unique<Fiber>()).get();
    idle_.push_back(fiber);
    ucontext_t start;
    getcontext(&start);
    start.uc_stack.ss_sp = fiber->stack.data();
    start.uc_stack.ss_size = kStackBytes;
    start.uc_link = nullptr;
    makecontext(&start, serve, 0);
    if (_setjmp(creator_.registers) == 0) setcontext(&start);
  }

  static void serve();

  Random random_{1};
  const std::function<void()>* body_ = nullptr;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_;
  Place host_{}, creator_{};
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  std::vector<unsigned> ready_, at_barrier_;
  int barrier_line_ = 0;
  unsigned finished_ = 0;
  const char* fault_ = nullptr;
};

Scheduler scheduler;

// A fiber runs one thread after another, so a kernel without barriers needs only one.
void Scheduler::serve() {
  Fiber* own = scheduler.idle_.back();
  jump(own->place, scheduler.creator_);
  while (true) {
    (*scheduler.body_)();
    ++scheduler.finished_;
    scheduler.idle_.push_back(own);
    scheduler.pass_on(own);
  }
}

}  // namespace

void run_grid(dim3 blocks, unsigned threads, const std::function<void()>& thread) {
  scheduler.run_grid(blocks, threads, thread);
}

}  // namespace buna::emulator

void emulated_cuda::__syncthreads(int line) { buna::emulator::scheduler.barrier(line); }

uint64_t emulated_cuda::exchange_in_warp(unsigned mask, uint64_t bits, int distance) {
  return buna::emulator::scheduler.exchange(mask, bits, distance);
}
