// Numbers as the text files of a Kaldi recipe hold them.
#pragma once

#include <fmt/core.h>

#include <charconv>
#include <string>

namespace buna {

// The shortest text that reads back as `value`; a whole number ends in `.0`.
inline std::string exact_decimal(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

// What `value` becomes when it is printed with this many significant digits and read back.
inline double round_to_digits(double value, int digits) {
  char text[32];
  const char* end =
      std::to_chars(text, text + sizeof(text), value, std::chars_format::general, digits).ptr;
  std::from_chars(text, end, value);
  return value;
}

}  // namespace buna
