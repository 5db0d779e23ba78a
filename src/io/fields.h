// Splitting and parsing text. Only ASCII white space separates, whatever the locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace buna {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

inline bool is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

inline bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

std::string_view trim(std::string_view text);

// Removes the first field from `text` and returns it; empty when none is left.
inline std::string_view take_field(std::string_view* text) {
  const char* begin = text->data();
  const char* const limit = begin + text->size();
  while (begin != limit && is_space(*begin)) ++begin;
  const char* end = begin;
  while (end != limit && !is_space(*end)) ++end;
  *text = {end, static_cast<size_t>(limit - end)};
  return {begin, static_cast<size_t>(end - begin)};
}

// Overwrites `fields`.
void split_fields(std::string_view text, std::vector<std::string_view>* fields);

// The pieces between separators, empty ones included.
std::vector<std::string_view> split_at(std::string_view text, char separator);

// The number that all of `text` spells, if T can hold it. T is int32_t, int64_t, uint32_t,
// uint64_t, float or double; the last two also take `inf` and `nan`.
template <typename T>
std::optional<T> parse_number(std::string_view text);

// `text` in quotes for a message: cut if long, with control characters escaped.
std::string in_quotes(std::string_view text);

}  // namespace buna
