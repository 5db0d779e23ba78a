// Stands in for the toolkit's header.
#pragma once

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
inline namespace emulated_cuda {
namespace cooperative_groups {

struct grid_group {
  // Variables declared __shared__ do not last through it, as they would on a card.
  static void sync();
};

inline grid_group this_grid() { return {}; }

}  // namespace cooperative_groups
}  // namespace emulated_cuda
// NOLINTEND(readability-identifier-naming)
