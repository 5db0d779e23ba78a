#include "io/fields.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace buna {

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

void split_fields(std::string_view text, std::vector<std::string_view>* fields) {
  fields->clear();
  for (std::string_view field; !(field = take_field(&text)).empty();) fields->push_back(field);
}

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const size_t end = text.find(separator);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

template <typename T>
std::optional<T> parse_number(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc()) return value;
  if constexpr (std::is_same_v<T, float>) {  // too small for a float is zero, not an error
    const std::optional<double> wide = parse_number<double>(text);
    if (wide && std::abs(*wide) < 1) return static_cast<float>(*wide);
  }
  return std::nullopt;
}

template std::optional<int32_t> parse_number(std::string_view);
template std::optional<int64_t> parse_number(std::string_view);
template std::optional<uint32_t> parse_number(std::string_view);
template std::optional<uint64_t> parse_number(std::string_view);
template std::optional<float> parse_number(std::string_view);
template std::optional<double> parse_number(std::string_view);

std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 60;
  std::string result = "'";
  for (const unsigned char c : text) {
    const bool inside_character = (c & 0xc0) == 0x80;
    if (result.size() > kLongest + (inside_character ? 3 : 0)) return result + "...'";
    if (c < ' ' || c == 0x7f) {
      result += fmt::format("\\x{:02x}", c);
    } else {
      result += static_cast<char>(c);
    }
  }
  return result + "'";
}

}  // namespace buna
