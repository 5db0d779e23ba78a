#include "base/memory_limit.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

#include "base/error.h"

namespace buna {
namespace {

struct MemoryLimit {
  int64_t bytes;
  const char* source;
};

// Swap counts, so that no job is refused that could run.
MemoryLimit resident_limit() {
  static const MemoryLimit limit = [] {
    struct sysinfo machine = {};
    sysinfo(&machine);
    const auto ram = static_cast<int64_t>(machine.totalram * machine.mem_unit);
    const auto swap = static_cast<int64_t>(machine.totalswap * machine.mem_unit);
    const int64_t least = std::min(ram, control_group_limit().value_or(ram));
    return MemoryLimit{least + swap, least < ram ? "the control group" : "the machine"};
  }();
  return limit;
}

// Without mapped files, which the system can drop.
int64_t resident_bytes() {
  int64_t mapped = 0, resident = 0, of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

}  // namespace

// Lines are `0::/group` in version 2 of control groups, and `4:memory:/group` in version 1.
std::optional<int64_t> control_group_limit(const std::string& root) {
  std::optional<int64_t> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string number, controller, group; std::getline(groups, number, ':') &&
                                              std::getline(groups, controller, ':') &&
                                              std::getline(groups, group);) {
    if (!controller.empty() && controller != "memory") continue;
    for (std::filesystem::path path = group;; path = path.parent_path()) {
      std::ifstream file(fmt::format("{}/sys/fs/cgroup/{}{}/memory.{}", root, controller,
                                     path.string(), controller.empty() ? "max" : "limit_in_bytes"));
      if (int64_t bytes = 0; file >> bytes) least = std::min(bytes, least.value_or(bytes));
      if (!path.has_relative_path()) break;
    }
  }
  return least;
}

std::string out_of_memory_message(std::optional<int64_t> needed) {
  MemoryLimit limit = resident_limit();
  for (const auto& [resource, source] :
       {std::pair(RLIMIT_AS, "ulimit -v"), std::pair(RLIMIT_DATA, "ulimit -d")}) {
    rlimit set = {};
    if (getrlimit(resource, &set) == 0 && set.rlim_cur < static_cast<rlim_t>(limit.bytes)) {
      limit = {static_cast<int64_t>(set.rlim_cur), source};
    }
  }
  return fmt::format("out of memory: {}{} allows {:.0f} MB in all",
                     needed ? fmt::format("another {:.1f} MB is needed, and ", *needed / 1e6) : "",
                     limit.source, limit.bytes / 1e6);
}

void require_memory(int64_t bytes, int64_t held) {
  constexpr int64_t kWorthAsking = 1 << 20;
  if (bytes >= kWorthAsking && bytes > resident_limit().bytes - std::max(held, resident_bytes())) {
    throw Error(out_of_memory_message(bytes));
  }
}

}  // namespace buna
