// Which operations may share a launch. Most of a step's are too small to fill a card, and cost what
// their launch costs.
#pragma once

#include "matrix/device.h"

namespace buna::gpu {

// clang-format off
#define BUNA_FOR_JOINABLE(X) \
  X(Fill) X(Combine) X(SumSquares) X(ColumnSums) X(SelfRepair) X(LearnerStep) X(ApplyChange) \
  X(NaturalGradientUpdate)
// clang-format on

// A kernel's arguments are limited, and large ones slow its launch.
template <typename Op>
inline constexpr int kMostJoined = 12;
template <>
inline constexpr int kMostJoined<NaturalGradientUpdate> = 24;

// Whether one kernel can do both, in either order or at once.
#define BUNA_DECLARE(Op) bool can_join(const Op& earlier, const Op& later);
BUNA_FOR_JOINABLE(BUNA_DECLARE)
#undef BUNA_DECLARE

}  // namespace buna::gpu
