// What the layers that pool sequences share.
#pragma once

#include "classify/value_shape.h"
#include "nnet/config/config_line.h"

namespace buna {

// The shape with a row for each innermost sequence. Throws Error if there are no sequences.
ValueShape pooled_shape(ValueShape shape);

enum class Pooling { kNone, kSum, kMean, kSqrt, kMax, kFirst, kLast };

// The option pool=, which must be one of `allowed`; see take_choice().
Pooling take_pooling(Settings& settings, Choices allowed);
// What each of `count` terms is multiplied by.
float pooling_weight(Pooling pooling, int count);

}  // namespace buna
