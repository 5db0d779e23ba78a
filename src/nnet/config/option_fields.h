// The options of a layer or a tensor, listed once for checking, storing and reading them.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "matrix/operations.h"

namespace buna {

struct OptionField {
  static constexpr double kLargest = std::numeric_limits<float>::max();
  static constexpr double kAboveZero = std::numeric_limits<float>::min();

  std::string key;
  std::variant<const int*, const float*, const std::optional<float>*, const bool*,
               const Nonlinearity*, const DropoutMask*>
      value;
  double low = 0, high = kLargest;  // of a number
};
using OptionFields = std::vector<OptionField>;

// These throw Error, naming the option. NaN is in no range.
void check_range(std::string_view option, double value, double low,
                 double high = OptionField::kLargest);
void check_fields(const OptionFields& fields);

// As `key=value ...`.
std::string format_fields(const OptionFields& fields);
// The inverse, for the fields of an object that is not constant. Those that `text` lacks stay.
void parse_fields(std::string_view text, const OptionFields& fields);

}  // namespace buna
