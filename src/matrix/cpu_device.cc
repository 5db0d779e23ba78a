#include "matrix/cpu_device.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "base/error.h"
#include "base/memory_limit.h"
#include "matrix/cpu/kernels.h"

namespace buna {
namespace {

#ifndef BUNA_ADDRESS_SANITIZER
// Mapped pages are zero and cost nothing until they are touched, and go back to the system.
void* allocate_zeros(size_t bytes, CpuPages pages) {
  void* memory = mmap(nullptr, std::max<size_t>(bytes, 1), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  if (pages == CpuPages::kHuge) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}
void free_zeros(void* memory, size_t bytes) { munmap(memory, std::max<size_t>(bytes, 1)); }
#else
// The sanitizer knows the bounds of only what comes from the heap.
constexpr std::align_val_t kAlignment{256};
void* allocate_zeros(size_t bytes, CpuPages /*pages*/) {
  void* memory = operator new(bytes, kAlignment, std::nothrow);
  return memory ? std::memset(memory, 0, bytes) : nullptr;
}
void free_zeros(void* memory, size_t /*bytes*/) { operator delete(memory, kAlignment); }
#endif

class CpuDevice final : public Device {
 public:
  CpuDevice(int threads, CpuPrecision precision, CpuPages pages)
      : pages_(pages), context_(*this, threads, precision == CpuPrecision::kInt16) {}

  std::string description() const override {
    const int threads = context_.pool.size();
    return fmt::format("the CPU ({} thread{}, {})", threads, threads == 1 ? "" : "s",
                       cpu::instruction_set());
  }

  double nominal_speed() const override { return 4e10 * context_.pool.size(); }

  void* allocate(size_t bytes) override {
    require_memory(static_cast<int64_t>(bytes), counters_.bytes);
    void* memory = allocate_zeros(bytes, pages_);
    if (!memory) throw Error(out_of_memory_message(bytes));
    counters_.add_allocation(bytes);
    return memory;
  }
  void release(void* memory, size_t bytes) noexcept override {
    counters_.add_release(bytes);
    free_zeros(memory, bytes);
  }

  void upload(void* to, const void* from, size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void download(void* to, const void* from, size_t bytes) override {
    synchronize();
    upload(to, from, bytes);
  }
  void upload(View to, ConstView from) override {
    BUNA_ASSERT(to.rows == from.rows && to.cols == from.cols);
    context_.for_rows(to.rows, to.cols,
                      [&](int r) { std::copy_n(from.row(r), to.cols, to.row(r)); });
  }
  void download(View to, ConstView from) override {
    synchronize();
    upload(to, from);
  }
  void synchronize() override { ++counters_.waits; }

  void run(const Operation& operation) override {
    std::visit([&](const auto& op) { cpu::run(context_, op); }, operation);
  }

 private:
  CpuPages pages_;
  cpu::Context context_;
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(int threads, CpuPrecision precision, CpuPages pages) {
  return std::make_unique<CpuDevice>(threads, precision, pages);
}

}  // namespace buna
