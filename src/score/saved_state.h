#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/shared_array.h"

namespace buna {

// A computed history in host memory, from which any Scorer of the same model can go on. It holds
// only the last steps, as far back as the network's delays reach, oldest first. If the network
// attends, it holds one step, and shares the state before with other histories.
struct SavedState {
  SavedState() = default;
  SavedState(const SavedState&) = default;
  SavedState& operator=(const SavedState&) = default;
  SavedState(SavedState&&) = default;
  SavedState& operator=(SavedState&&) = default;
  // Lets go of a long chain without recursion.
  ~SavedState() {
    while (before.use_count() == 1) before = std::shared_ptr(before->before);
  }

  std::vector<int32_t> words;
  SharedArray<float> values;  // a row for each of them
  std::optional<float> log_normalizer;
  std::shared_ptr<const SavedState> before;
};

}  // namespace buna
