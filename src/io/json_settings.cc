#include "io/json_settings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/fields.h"

namespace buna {

using nlohmann::json;

json JsonSettings::parse(std::string_view text) {
  constexpr int kDeepest = 64;
  json root;
  try {
    root = json::parse(text);
  } catch (const json::exception& error) {
    fail("it is not valid JSON: {}", error.what());
  }
  std::vector<const json*> level{&root}, next;
  for (int depth = 0; !level.empty(); ++depth, level = std::exchange(next, {})) {
    if (depth > kDeepest) fail("its values are nested more than {} deep", kDeepest);
    for (const json* value : level) {
      for (const json& inner : *value) {
        if (inner.is_structured()) next.push_back(&inner);
      }
    }
  }
  return root;
}

JsonSettings::JsonSettings(const json& object, std::string name)
    : object_(&object), name_(std::move(name)) {
  if (!object.is_object()) fail("{} is not a JSON object", name_.empty() ? "it" : name_);
}

const json& JsonSettings::operator[](const char* key) const {
  static const json absent;
  const auto found = object_->find(key);
  return found == object_->end() ? absent : *found;
}

std::vector<JsonSettings> JsonSettings::parts(const char* key) const {
  if (has(key) && !(*this)[key].is_array()) refuse(key, "is not a list");
  std::vector<JsonSettings> all;
  for (const json& item : (*this)[key]) {
    all.emplace_back(item, fmt::format("{}[{}]", name_of(key), all.size()));
  }
  return all;
}

int JsonSettings::count(const char* key, int least, int most, std::optional<int> fallback) const {
  if (!has(key) && fallback) return *fallback;
  const json& value = (*this)[key];
  if (!value.is_number_integer() || value.get<double>() < least || value.get<double>() > most) {
    refuse(key, fmt::format("is not a whole number from {} to {}", least, most));
  }
  return value.get<int>();
}

float JsonSettings::positive(const char* key, std::optional<float> fallback) const {
  if (!has(key) && fallback) return *fallback;
  const json& value = (*this)[key];
  if (!value.is_number() || value.get<double>() < 1e-30 || value.get<double>() > 1e30) {
    refuse(key, "is not a positive number");
  }
  return value.get<float>();
}

bool JsonSettings::flag(const char* key, bool fallback) const {
  if (has(key) && !(*this)[key].is_boolean()) refuse(key, "is neither true nor false");
  return has(key) ? (*this)[key].get<bool>() : fallback;
}

const std::string& JsonSettings::text(const char* key) const {
  if (!(*this)[key].is_string()) refuse(key, "is not a string");
  return (*this)[key].get_ref<const std::string&>();
}

void JsonSettings::allow(const char* key, std::initializer_list<json> values) const {
  if (!has(key) || std::count(values.begin(), values.end(), (*this)[key]) > 0) return;
  std::string reason = "is not supported";
  for (const json& value : values) {
    reason += (&value == values.begin() ? "; it may be " : " or ") + value.dump();
  }
  refuse(key, reason);
}

void JsonSettings::refuse(const char* key, std::string_view reason) const {
  if (!has(key)) fail("{} is missing", name_of(key));
  const json& value = (*this)[key];
  fail("{} is {}, which {}", name_of(key),
       in_quotes(value.is_string() ? value.get<std::string>() : value.dump()), reason);
}

}  // namespace buna
