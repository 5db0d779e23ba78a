#include "nnet/config/option_fields.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "io/fields.h"
#include "nnet/config/config_line.h"

namespace buna {
namespace {

// In the order of their values.
constexpr auto names_of(Nonlinearity /*type*/) {
  return std::array{"none", "relu", "sigmoid", "tanh", "squared-relu"};
}
constexpr auto names_of(DropoutMask /*type*/) { return std::array{"element", "frame", "sequence"}; }

template <typename T>
std::string text_of(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return names_of(value)[static_cast<size_t>(value)];
  } else {
    return fmt::format("{}", value);
  }
}
std::string text_of(const std::optional<float>& value) { return value ? text_of(*value) : ""; }

template <typename T>
void take_field(Settings& settings, const std::string& key, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const std::string name = settings.take(key, text_of(value));
    const auto names = names_of(value);
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) fail("{} cannot be {}", key, in_quotes(name));
    value = static_cast<T>(found - names.begin());
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = settings.take(key, value);
  } else {
    value = settings.take<float>(key);
  }
}

}  // namespace

void check_range(std::string_view option, double value, double low, double high) {
  if (value >= low && value <= high) return;
  if (!std::isfinite(value)) fail("{} is {}, but must be finite", option, value);
  if (value > high) fail("{} is {:.7g}, but must be at most {:.7g}", option, value, high);
  if (low == OptionField::kAboveZero) fail("{} is {:.7g}, but must be positive", option, value);
  fail("{} is {:.7g}, but must be at least {:.7g}", option, value, low);
}

void check_fields(const OptionFields& fields) {
  for (const OptionField& field : fields) {
    const auto check = [&](const auto* value) {
      if constexpr (std::is_convertible_v<decltype(*value), std::optional<double>>) {
        const std::optional<double> number = *value;
        if (number) check_range(field.key, *number, field.low, field.high);
      }
    };
    std::visit(check, field.value);
  }
}

std::string format_fields(const OptionFields& fields) {
  std::string text;
  for (const OptionField& field : fields) {
    const std::string value = std::visit([](auto* each) { return text_of(*each); }, field.value);
    if (!value.empty()) text += fmt::format("{}{}={}", text.empty() ? "" : " ", field.key, value);
  }
  return text;
}

void parse_fields(std::string_view text, const OptionFields& fields) {
  Settings settings(text);
  for (const OptionField& field : fields) {
    const auto take = [&](const auto* value) {
      take_field(settings, field.key, const_cast<std::decay_t<decltype(*value)>&>(*value));
    };
    std::visit(take, field.value);
  }
  settings.finish();
}

}  // namespace buna
