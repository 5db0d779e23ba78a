// What the CPU back end's operations share: threads and scratch memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/thread_pool.h"
#include "matrix/device_array.h"

namespace buna::cpu {

inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Memory for the length of one operation. Its contents are undefined.
class Scratch {
 public:
  explicit Scratch(Device& device) : bytes_(device) {}

  template <typename T = float>
  T* get(int64_t count) {
    bytes_.resize(count * sizeof(T));
    return reinterpret_cast<T*>(bytes_.data());
  }
  View matrix(int rows, int cols) {
    return {get(rows * padded_stride(cols)), rows, cols, padded_stride(cols)};
  }

 private:
  DeviceArray<char> bytes_;
};

// One block of scratch for each thread, sized before a loop so that no thread allocates.
class ThreadScratch {
 public:
  ThreadScratch(Scratch& scratch, int threads, int64_t floats)
      : stride_(divide_up(floats, 16) * 16), data_(scratch.get(stride_ * threads)) {}
  float* of(int thread) const { return data_ + stride_ * thread; }

 private:
  int64_t stride_;
  float* data_;
};

struct Context {
  Context(Device& device, int threads, bool rounds)
      : pool(threads),
        rounds(rounds),
        packed(device),
        per_thread(device),
        general(device),
        block(device) {}

  // Calls body(first, end, thread) on ranges that cover [0, rows). The ranges depend only on the
  // shape, and are large enough to be worth a thread.
  template <typename Body>
  void for_row_ranges(int rows, int64_t cols, const Body& body) {
    const int64_t each = rows_per_range(cols);
    pool.for_each(divide_up(rows, each), [&](int64_t range, int thread) {
      const int64_t first = range * each;
      body(static_cast<int>(first), static_cast<int>(std::min<int64_t>(first + each, rows)),
           thread);
    });
  }
  template <typename Body>
  void for_rows(int rows, int64_t cols, const Body& body) {
    for_row_ranges(rows, cols, [&](int first, int end, int) {
      for (int r = first; r < end; ++r) body(r);
    });
  }
  static int64_t rows_per_range(int64_t cols) { return divide_up(32768, cols + 16); }

  ThreadPool pool;
  bool rounds;         // whether products that need not be precise take 16-bit operands
  Scratch packed;      // the right operand of a product
  Scratch per_thread;  // through ThreadScratch
  Scratch general;     // Gemm leaves these two alone
  Scratch block;
};

}  // namespace buna::cpu
