// The `kind key=value ...` lines of xconfigs, nnet3 configs and model files.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "io/option_checks.h"

namespace buna {

// Pairs `key=value`. A value may hold spaces: it runs up to the next key, or is in quotes.
// Each is taken once, so that what is left over can be refused.
class Settings {
 public:
  explicit Settings(std::string_view text = {});

  // T is int, float, bool or std::string.
  template <typename T>
  std::optional<T> take(const std::string& key);
  template <typename T>
  T take(const std::string& key, T fallback) {
    return take<T>(key).value_or(std::move(fallback));
  }
  template <typename T>
  T require(const std::string& key) {
    const std::optional<T> value = take<T>(key);
    if (!value) fail("the option {}= is missing", key);
    return *value;
  }
  // Requires a value that can be a dimension.
  int require_dim(const std::string& key);
  // Requires a value that can name a node or component.
  std::string require_name(const std::string& key);
  // One of some words, by default the first.
  std::string take_choice(const std::string& key, Choices choices);
  // From 0 to below 1, by default 0.
  float take_proportion(const std::string& key);
  // Takes those of `keys` that are here, which are separated by spaces.
  Settings take_group(std::string_view keys);
  // Copies the pairs whose keys are not here yet.
  void add_defaults(const Settings& defaults);
  // Drops the pairs whose keys `others` lacks.
  void keep_only(const Settings& others);
  // Throws if a pair was not taken.
  void finish() const;

 private:
  std::map<std::string, std::string> values_;
};

// Whether Kaldi takes `text` as the name of a node or component.
bool is_valid_name(std::string_view text);

// Calls `use` on each line that is not blank or a comment, and refuses the settings that it leaves.
// Errors begin with `file_name:line`.
void for_each_config_line(std::string_view text, const std::string& file_name,
                          const std::function<void(std::string_view kind, Settings&)>& use);

}  // namespace buna
