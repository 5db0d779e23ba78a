#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace buna {

// The one of `known` that `typed` is most likely a slip for, or a part of. Empty if none is near.
std::string nearest_name(std::string_view typed, const std::vector<std::string>& known);

}  // namespace buna
