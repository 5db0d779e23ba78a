// Taking values from JSON that may be damaged.
#pragma once

#include <nlohmann/json.hpp>
#include <type_traits>

#include "io/format_version.h"

namespace buna {

// As stored.get_to(value), which would cast any number. False if `value` cannot hold this one.
template <typename T>
[[nodiscard]] bool get_exactly(const nlohmann::json& stored, T& value) {
  if (std::is_integral_v<T> && stored.is_number_float()) return false;
  return stored == nlohmann::json(stored.get_to(value));
}

// readable_version() of a file's "version".
inline int readable_json_version(std::string_view path, const nlohmann::json& file, int newest) {
  const nlohmann::json& version = file.at("version");
  // Printing a list recurses, however deep it is.
  return readable_version(path, version.is_primitive() ? version.dump() : version.type_name(),
                          newest);
}

}  // namespace buna
