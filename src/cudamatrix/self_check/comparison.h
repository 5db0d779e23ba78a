// The checks of a card: each runs something there and on the CPU, and compares all its operands.
#pragma once

#include <string>
#include <vector>

#include "cudamatrix/cuda_device.h"
#include "cudamatrix/self_check/operands.h"

namespace buna {

// What a job computes. A fault in an operation that it never uses does not cost it the card.
enum class GpuWork { kScoring, kLanguageModel, kClassifier };

struct Check {
  const char* name;
  void (*run)(Operands&);
  bool rounds;  // whether it has products that may round their operands
};

// Those of a backward pass come after the forward one's, which they use.
std::vector<Check> checks_for(GpuWork work);
// What the fast paths take part in.
std::vector<Check> checks_of_paths();

// The largest difference from the CPU's results, as a multiple of what rounding explains. Infinite
// for a result that is not a number.
double excess_error(const Check& check, Device& device, GpuPrecision precision);

}  // namespace buna
