#include <string>
#include <vector>

#include "recipe/steps.h"

int main(int argc, char** argv) {
  const std::string step = argc > 1 ? argv[1] : "";
  std::vector<const char*> arguments(argv, argv + argc);
  if (argc > 1 && step[0] != '-') arguments[1] = "--print-args=false";  // recipes do not log steps
  return buna::run_program(argc, arguments.data(),
                           [&](buna::Options& options) { buna::run_recipe_step(step, options); });
}
