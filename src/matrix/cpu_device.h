#pragma once

#include <memory>

#include "matrix/device.h"

namespace buna {

// 0 threads means default_thread_count().
std::unique_ptr<Device> make_cpu_device(int threads);

}  // namespace buna
