#include "nnet/config/config_line.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "io/fields.h"
#include "nnet/network.h"

namespace buna {
namespace {

bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

// Removes a value from the front of `text`, which starts just after its `=`.
std::string_view take_value(std::string_view* text) {
  const std::string_view all = *text;
  if (starts_with(all, "\"") || starts_with(all, "'")) {
    const size_t end = all.find(all[0], 1);
    if (end == std::string_view::npos) fail("the quote in {} is not closed", in_quotes(all));
    text->remove_prefix(end + 1);
    return all.substr(1, end - 1);
  }
  size_t end = all.find('=');
  if (end == std::string_view::npos) {
    end = all.size();
  } else {
    while (end > 0 && !is_space(all[end - 1])) --end;
  }
  text->remove_prefix(end);
  return trim(all.substr(0, end));
}

}  // namespace

Settings::Settings(std::string_view text) {
  while (!(text = trim(text)).empty()) {
    const size_t equals = text.find('=');
    const std::string key(text.substr(0, equals));
    if (equals == std::string_view::npos || !is_valid_name(key)) {
      fail("expected key=value, with no space before the =, but found {}", in_quotes(text));
    }
    text.remove_prefix(equals + 1);
    if (!values_.emplace(key, take_value(&text)).second) fail("{}= is given twice", key);
  }
}

template <typename T>
std::optional<T> Settings::take(const std::string& key) {
  const auto pair = values_.extract(key);
  if (!pair) return std::nullopt;
  const std::string& text = pair.mapped();
  if constexpr (std::is_same_v<T, std::string>) {
    return text;
  } else if constexpr (std::is_same_v<T, bool>) {
    if (text == "true" || text == "True") return true;
    if (text == "false" || text == "False") return false;
    fail("{} must be true or false, not {}", key, in_quotes(text));
  } else {
    const std::optional<T> number = parse_number<T>(text);
    if (number && std::isfinite(*number)) return number;
    fail("{} must be {}, not {}", key, std::is_integral_v<T> ? "an integer" : "a finite number",
         in_quotes(text));
  }
}

template std::optional<int> Settings::take(const std::string&);
template std::optional<float> Settings::take(const std::string&);
template std::optional<bool> Settings::take(const std::string&);
template std::optional<std::string> Settings::take(const std::string&);

int Settings::require_dim(const std::string& key) {
  const int dim = require<int>(key);
  if (dim < 1 || dim > Network::kMaxDim) {
    fail("{} is {}, but must be from 1 to {}", key, dim, Network::kMaxDim);
  }
  return dim;
}

std::string Settings::require_name(const std::string& key) {
  auto name = require<std::string>(key);
  if (!is_valid_name(name)) {
    fail("{} is not a name: start with a letter, and use letters, digits, `_`, `-` and `.`",
         in_quotes(name));
  }
  return name;
}

std::string Settings::take_choice(const std::string& key, Choices choices) {
  std::string choice = take(key, std::string(*choices.begin()));
  if (std::find(choices.begin(), choices.end(), choice) != choices.end()) return choice;
  const auto* last = choices.end() - 1;
  fail("{} is {}, but must be {} or {}", key, in_quotes(choice),
       fmt::join(choices.begin(), last, ", "), *last);
}

float Settings::take_proportion(const std::string& key) {
  const float proportion = take(key, 0.F);
  if (proportion < 0 || proportion >= 1) fail("{} must be at least 0 and below 1", key);
  return proportion;
}

Settings Settings::take_group(std::string_view keys) {
  Settings group;
  while (!keys.empty()) group.values_.insert(values_.extract(std::string(take_field(&keys))));
  return group;
}

void Settings::add_defaults(const Settings& defaults) {
  values_.insert(defaults.values_.begin(), defaults.values_.end());
}

void Settings::keep_only(const Settings& others) {
  for (auto pair = values_.begin(); pair != values_.end();) {
    pair = others.values_.count(pair->first) != 0 ? std::next(pair) : values_.erase(pair);
  }
}

void Settings::finish() const {
  if (!values_.empty()) fail("unknown option {}", values_.begin()->first);
}

bool is_valid_name(std::string_view text) {
  const auto continues_name = [](char c) {
    return starts_name(c) || (c >= '0' && c <= '9') || c == '-' || c == '.';
  };
  return !text.empty() && starts_name(text[0]) &&
         std::all_of(text.begin(), text.end(), continues_name);
}

void for_each_config_line(std::string_view text, const std::string& file_name,
                          const std::function<void(std::string_view kind, Settings&)>& use) {
  int line_number = 0;
  for (std::string_view line : split_at(text, '\n')) {
    ++line_number;
    line = line.substr(0, line.find('#'));
    const std::string_view kind = take_field(&line);
    if (kind.empty()) continue;
    with_context(fmt::format("{}:{}", file_name, line_number), [&] {
      Settings settings(line);
      use(kind, settings);
      settings.finish();
    });
  }
}

}  // namespace buna
