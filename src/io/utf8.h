#pragma once

#include <cstddef>
#include <string_view>

namespace buna {

// The number of leading bytes that are valid UTF-8.
size_t valid_utf8_length(std::string_view text);

}  // namespace buna
