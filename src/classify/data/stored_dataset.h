// Datasets whose samples lie in memory as they are drawn.
#pragma once

#include <memory>

#include "classify/data/dataset.h"

namespace buna {

std::unique_ptr<Dataset> make_dataset(Samples samples, const ValueShape& input, TargetShape target);
// Dense rows become images if the settings give them a shape.
std::unique_ptr<Dataset> make_dense_dataset(Samples samples, TargetShape target,
                                            DataSettings& settings);

}  // namespace buna
