#pragma once

#include <string>
#include <vector>

#include "io/file_name.h"

namespace buna {

// Writes the weighted mean of Kaldi files that are all networks or all matrices, of one shape.
// A network's settings come from the first. `weights` has one entry for each input, and is
// normalized to sum to 1. At most two inputs are in memory at a time.
void average_files(const std::vector<FileName>& inputs, const std::vector<double>& weights,
                   const FileName& output, bool binary);

}  // namespace buna
