#pragma once

#include <string_view>

#include "base/error.h"
#include "io/fields.h"

namespace buna {

// The format version that a stored file gives as `text`. Throws Error unless it is 1 to `newest`.
inline int readable_version(std::string_view path, std::string_view text, int newest) {
  const int version = parse_number<int>(text).value_or(0);
  if (version < 1) fail("{} is damaged: {} is not a format version", path, in_quotes(text));
  if (version > newest) {
    fail("{} has format version {}, and this release reads up to {}; use a newer Buna", path,
         version, newest);
  }
  return version;
}

}  // namespace buna
