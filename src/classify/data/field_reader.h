#pragma once

#include <string>
#include <string_view>

#include "io/line_reader.h"

namespace buna {

// The fields of a text file in which line breaks mean no more than spaces.
class FieldReader {
 public:
  explicit FieldReader(const std::string& path) : lines_(plain_path(path)) {}

  // Empty at the end. Valid until the next call.
  std::string_view next() {
    std::string_view field;
    while ((field = take_field(&rest_)).empty() && lines_.next()) rest_ = lines_.line();
    return field;
  }
  // At the line of the last field.
  const LineReader& lines() const { return lines_; }

 private:
  LineReader lines_;
  std::string_view rest_;
};

}  // namespace buna
