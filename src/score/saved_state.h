#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace buna {

// A computed history in host memory, from which any Scorer of the same model can go on. It holds
// only the last steps, as far back as the network's delays reach, oldest first.
struct SavedState {
  std::vector<int32_t> words;
  std::vector<float> values;  // a row for each of them
  std::optional<float> log_normalizer;
};

}  // namespace buna
