#include "classify/layers/layer_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/fields.h"

namespace buna {

std::string take_choice(Settings& settings, const std::string& key, Choices choices) {
  std::string choice = settings.take(key, std::string(*choices.begin()));
  if (std::find(choices.begin(), choices.end(), choice) != choices.end()) return choice;
  const auto* last = choices.end() - 1;
  fail("{} is {}, but must be {} or {}", key, in_quotes(choice),
       fmt::join(choices.begin(), last, ", "), *last);
}

float take_proportion(Settings& settings, const std::string& key) {
  const float proportion = settings.take(key, 0.F);
  if (proportion < 0 || proportion >= 1) fail("{} must be at least 0 and below 1", key);
  return proportion;
}

}  // namespace buna
