// Naming a file that was given in the place of another kind.
#pragma once

#include <string_view>

namespace buna {

constexpr std::string_view kSafetensorsKind = "a safetensors file";

// What a file that begins with `start` is, such as "an OpenFst file"; empty if that is not known.
std::string_view kind_of_file(std::string_view start);

// Whether a reader of text can have a use for a file of that kind.
bool may_be_text(std::string_view kind);

}  // namespace buna
