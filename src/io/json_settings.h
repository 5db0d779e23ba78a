// The settings in another program's JSON file, of which we follow some and refuse others by name.
#pragma once

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace buna {

// An object in a file. A setting that is null is as one that is absent. Faults are Errors that name
// the setting, but not the file.
class JsonSettings {
 public:
  // A whole file's text. Deep nesting is refused, so that values may be walked recursively.
  static nlohmann::json parse(std::string_view text);

  // `object` must outlive this. `name` is its place in the file.
  explicit JsonSettings(const nlohmann::json& object, std::string name = "");

  bool has(const char* key) const { return !(*this)[key].is_null(); }
  const nlohmann::json& operator[](const char* key) const;
  JsonSettings part(const char* key) const { return JsonSettings((*this)[key], name_of(key)); }
  // Of a list of objects, which may be absent.
  std::vector<JsonSettings> parts(const char* key) const;

  // Without a `fallback`, the setting must be there.
  int count(const char* key, int least, int most, std::optional<int> fallback = {}) const;
  float positive(const char* key, std::optional<float> fallback = {}) const;
  bool flag(const char* key, bool fallback) const;
  const std::string& text(const char* key) const;

  // Refuses the setting unless it is absent or has one of these values.
  void allow(const char* key, std::initializer_list<nlohmann::json> values) const;
  [[noreturn]] void refuse(const char* key, std::string_view reason = "is not supported") const;

 private:
  std::string name_of(const char* key) const { return name_.empty() ? key : name_ + "." + key; }

  const nlohmann::json* object_;
  std::string name_;
};

}  // namespace buna
