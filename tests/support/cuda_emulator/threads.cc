// The threads of a block are fibers, which give way to each other at barriers and shuffles.

// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include <cooperative_groups.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <memory>
#include <numeric>
#include <utility>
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
  std::array<std::array<WarpOffer, kWarp>, 2> offers;
};

struct Block {
  unsigned index;
  std::vector<Thread> threads;
  std::vector<char> shared;
};

class Scheduler {
 public:
  // A block runs until it ends, or all its threads are at the grid's barrier.
  void run_grid(dim3 blocks, unsigned threads, size_t shared_bytes, bool cooperative,
                const std::function<void()>& body) {
    gridDim = blocks;
    blockDim = dim3(threads);
    body_ = &body;
    const unsigned count = blocks.x * blocks.y;
    for (const unsigned index : some_order(count)) {
      block_.index = index;
      block_.threads.assign(threads, {});
      block_.shared.assign(shared_bytes, -1);
      run_block();
    }
    while (!waiting_blocks_.empty()) {
      if (!cooperative) give_up("a grid's barrier needs a cooperative launch");
      if (waiting_blocks_.size() < count) give_up("not all blocks reach the grid's barrier");
      std::vector<Block> waiting = std::exchange(waiting_blocks_, {});
      for (const unsigned i : some_order(count)) {
        block_ = std::move(waiting[i]);
        run_block();
      }
    }
  }

  void* shared() { return block_.shared.data(); }

  void grid_barrier() {
    ++at_grid_barrier_;
    pass_on(block_.threads[threadIdx.x].fiber);
  }

  void barrier(int line) {
    if (!at_barrier_.empty() && line != barrier_line_)
      fault_ = "threads wait at different barriers";
    barrier_line_ = line;
    wait(at_barrier_, blockDim.x);
  }

  const WarpOffer* exchange(unsigned mask, const void* bytes, size_t size) {
    if (mask != 0xffffffffU) fault_ = "only whole warps can shuffle here";
    Warp& warp = warps_[threadIdx.x / kWarp];
    auto& offers = warp.offers[block_.threads[threadIdx.x].shuffles++ % 2];
    std::memcpy(&offers[threadIdx.x % kWarp], bytes, size);
    wait(warp.waiting, kWarp);
    return offers.data();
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
    blockIdx = dim3(block_.index % gridDim.x, block_.index / gridDim.x);
    warps_.resize((blockDim.x + kWarp - 1) / kWarp);
    ready_ = some_order(blockDim.x);
    finished_ = at_grid_barrier_ = 0;
    jump(host_, next());
    if (fault_) give_up(fault_);
    if (at_grid_barrier_ == blockDim.x) {
      waiting_blocks_.push_back(std::exchange(block_, {}));
    } else if (finished_ < blockDim.x) {
      give_up("not all threads reach a barrier or shuffle");
    }
  }

  [[noreturn]] void give_up(const char* fault) {
    *this = Scheduler();  // drops the stuck fibers
    fail("{}", fault);
  }

  // The last to arrive makes all ready. They go on before any other thread, so that a warp gets as
  // far ahead of the rest as it can.
  void wait(std::vector<unsigned>& waiting, unsigned expected) {
    Fiber* own = block_.threads[threadIdx.x].fiber;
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
    Thread& thread = block_.threads[threadIdx.x];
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
  Block block_;
  std::vector<Block> waiting_blocks_;
  std::vector<Warp> warps_;
  std::vector<unsigned> ready_, at_barrier_;
  int barrier_line_ = 0;
  unsigned finished_ = 0, at_grid_barrier_ = 0;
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

void run_grid(dim3 blocks, unsigned threads, size_t shared_bytes, bool cooperative,
              const std::function<void()>& thread) {
  scheduler.run_grid(blocks, threads, shared_bytes, cooperative, thread);
}

}  // namespace buna::emulator

void emulated_cuda::__syncthreads(int line) { buna::emulator::scheduler.barrier(line); }

void emulated_cuda::cooperative_groups::grid_group::sync() {
  buna::emulator::scheduler.grid_barrier();
}

void* emulated_cuda::emulated_dynamic_shared() { return buna::emulator::scheduler.shared(); }

const WarpOffer* emulated_cuda::exchange_in_warp(unsigned mask, const void* bytes, size_t size) {
  return buna::emulator::scheduler.exchange(mask, bytes, size);
}

// The layout is that of the PTX manual's "Matrix Fragments for mma.m16n8k8".
void emulated_cuda::emulated_mma_m16n8k8(float (&c)[4], const uint32_t (&a)[4],
                                         const uint32_t (&b)[2]) {
  const uint32_t own[] = {a[0], a[1], a[2], a[3], b[0], b[1]};
  const WarpOffer* offers = exchange_in_warp(0xffffffffU, own, sizeof own);
  const auto element = [&](unsigned lane, size_t index) {
    uint32_t bits = 0;
    std::memcpy(&bits, &offers[lane][index * sizeof bits], sizeof bits);
    return __uint_as_float(bits & ~0x1fffU);
  };
  const unsigned lane = threadIdx.x % 32;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned row = lane / 4 + i / 2 * 8, col = lane % 4 * 2 + i % 2;
    for (unsigned k = 0; k < 8; ++k) {
      c[i] +=
          element(row % 8 * 4 + k % 4, row / 8 + k / 4 * 2) * element(col * 4 + k % 4, 4 + k / 4);
    }
  }
}
