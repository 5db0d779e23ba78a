// Range checks for the values of options. They throw Error, also for inf and nan.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace buna {

inline void require_at_least(std::string_view option, double value, double least) {
  if (!(value >= least) || std::isinf(value)) {
    fail("--{}={:g} must be a finite number, at least {:g}", option, value, least);
  }
}

inline void require_positive(std::string_view option, double value) {
  if (!(value > 0) || std::isinf(value)) fail("--{}={:g} must be above 0", option, value);
}

inline void require_within(std::string_view option, double value, double least, double most) {
  if (!(value >= least && value <= most)) {
    fail("--{}={:g} must be from {:g} to {:g}", option, value, least, most);
  }
}

using Choices = std::initializer_list<std::string_view>;

inline void require_one_of(std::string_view option, std::string_view value, Choices choices) {
  if (std::find(choices.begin(), choices.end(), value) != choices.end()) return;
  fail("--{} must be {} or {}, not '{}'", option,
       fmt::join(choices.begin(), choices.end() - 1, ", "), choices.end()[-1], value);
}

inline void require_word_id(std::string_view option, int32_t word, int32_t vocab_size) {
  if (word < 1 || word >= vocab_size) {
    fail("--{}={} is outside the vocabulary, 1 to {}", option, word, vocab_size - 1);
  }
}

inline void require_fraction(std::string_view option, double value) {
  if (!(value >= 0 && value < 1)) fail("--{}={:g} must be at least 0 and below 1", option, value);
}

}  // namespace buna
