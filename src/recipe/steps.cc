#include "recipe/steps.h"

#include <cstdio>

#include "base/error.h"
#include "io/fields.h"

namespace buna {
namespace {

constexpr const char* kUsage =
    R"(Does the work of the scripts in utils/rnnlm, which are a Kaldi recipe's `rnnlm` folder.

Usage:   rnnlm-recipe STEP [options] ARGUMENTS
Example: rnnlm-recipe get-vocab data/text >words.txt
         rnnlm-recipe choose-features --help

Steps:
)";

}  // namespace

std::vector<std::string> RecipeStep::parse(Options& options) const {
  std::vector<std::string_view> names;
  split_fields(arguments, &names);
  return options.parse(
      fmt::format("{}.\n\nUsage: rnnlm-recipe {} [options] {}", summary, name, arguments),
      static_cast<int>(names.size()));
}

int64_t whole_argument(std::string_view name, const std::string& text) {
  const std::optional<int64_t> number = parse_number<int64_t>(text);
  if (!number || *number < 0) fail("{} must be a whole number, not {}", name, in_quotes(text));
  return *number;
}

void run_recipe_step(std::string_view name, Options& options) {
  std::string usage = kUsage;
  for (const std::vector<RecipeStep>& steps : {preparation_steps(), model_steps()}) {
    for (const RecipeStep& step : steps) {
      if (step.name == name) return step.run(step, options);
      usage += fmt::format("  {:<25}{}\n", step.name, step.summary);
    }
  }
  if (name.empty() || starts_with(name, "-")) options.parse(usage, 1, 0);  // it does not return
  std::fputs(usage.c_str(), stderr);
  fail("there is no step {}", in_quotes(name));
}

}  // namespace buna
