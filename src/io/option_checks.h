// Range checks for the values of options. They throw Error, also for inf and nan.
#pragma once

#include <cmath>
#include <string_view>

#include "base/error.h"

namespace buna {

inline void require_at_least(std::string_view option, double value, double least) {
  if (!(value >= least) || std::isinf(value)) {
    fail("--{}={:g} must be a finite number, at least {:g}", option, value, least);
  }
}

inline void require_fraction(std::string_view option, double value) {
  if (!(value >= 0 && value < 1)) fail("--{}={:g} must be at least 0 and below 1", option, value);
}

}  // namespace buna
