// The steps of rnnlm-recipe, which do the work of the scripts in utils/rnnlm. A step that has a
// script's name takes that script's arguments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/options.h"

namespace buna {

struct RecipeStep {
  std::string_view name;
  std::string_view arguments;  // a word for each
  std::string_view summary;
  void (*run)(const RecipeStep& step, Options& options);

  // Parses the command line, with this step's usage and number of arguments.
  std::vector<std::string> parse(Options& options) const;
};

std::vector<RecipeStep> preparation_steps();
std::vector<RecipeStep> model_steps();

// The whole number that a positional argument spells, or an Error that names it.
int64_t whole_argument(std::string_view name, const std::string& text);

// Runs the step `name`, or else lists them all.
void run_recipe_step(std::string_view name, Options& options);

}  // namespace buna
