// Kinds of option that several layers take.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "nnet/config/config_line.h"

namespace buna {

using Choices = std::initializer_list<std::string_view>;

// An option that is one of some words, by default the first.
std::string take_choice(Settings& settings, const std::string& key, Choices choices);
// An option from 0 to below 1, by default 0.
float take_proportion(Settings& settings, const std::string& key);

}  // namespace buna
