#pragma once

#include <cstdint>

namespace buna {

// An entry of a sparse distribution over words.
struct WordProb {
  int32_t word;
  float prob;
};

}  // namespace buna
