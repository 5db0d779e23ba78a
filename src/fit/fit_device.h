#pragma once

#include "cudamatrix/select_device.h"
#include "fit/fit_options.h"
#include "parallel/ranks.h"

namespace buna {

using DeviceSelector = std::function<std::unique_ptr<Device>(const DeviceOptions&)>;

// A GPU's fast paths bear on its rounding. So that runs repeat, a resumed one takes the paths in
// its checkpoint, and all ranks take the leader's.
std::unique_ptr<Device> select_fit_device(
    DeviceOptions device, const FitOptions& options, Ranks& ranks,
    const DeviceSelector& select = [](const DeviceOptions& all) { return select_device(all); });

}  // namespace buna
