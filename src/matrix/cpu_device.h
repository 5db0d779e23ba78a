#pragma once

#include <memory>

#include "matrix/device.h"

namespace buna {

// Of the operands of the products that need not be precise; see cpu/rounding-inl.h. Only AVX2 and
// AVX-512 round them.
enum class CpuPrecision { kFp32, kInt16 };

// Huge pages help products that stride over many pages. But each must be cleared whole, which a
// virtual machine can take milliseconds for, so a short job on partly used buffers loses by them.
enum class CpuPages { kHuge, kSmall };

// 0 threads means default_thread_count().
std::unique_ptr<Device> make_cpu_device(int threads, CpuPrecision precision = CpuPrecision::kFp32,
                                        CpuPages pages = CpuPages::kHuge);

}  // namespace buna
