#include "cudamatrix/cuda_device.h"

#include <algorithm>

#include "io/fields.h"

namespace buna {

GpuPaths GpuPaths::parse(const std::string& names) {
  GpuPaths paths;
  for (const std::string_view field : split_at(names, ',')) {
    const std::string_view name = trim(field);
    if (name.empty()) continue;
    const auto* path = std::find_if(std::begin(kGpuPaths), std::end(kGpuPaths),
                                    [&](const NamedGpuPath& known) { return known.name == name; });
    if (path == std::end(kGpuPaths)) {
      fail("BUNA_GPU_PATHS may list graphs, side-streams and persistent-lstm, not '{}'", name);
    }
    paths.*path->on = true;
  }
  return paths;
}

std::string GpuPaths::names() const {
  std::string list;
  for (const auto& [name, on] : kGpuPaths) {
    if (this->*on) list += (list.empty() ? "" : ",") + std::string(name);
  }
  return list;
}

}  // namespace buna
