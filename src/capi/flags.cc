#include "capi/flags.h"

#include "base/error.h"
#include "io/fields.h"

namespace buna {

std::vector<std::string> Flags::command_line(std::vector<std::string> flags) {
  for (const std::string& flag : flags) {
    if (starts_with(flag, "--") && flag != "--") continue;
    fail("an option is written --name=value, not {}", in_quotes(flag));
  }
  flags.insert(flags.begin(), "buna");
  return flags;
}

void Flags::apply() {
  try {
    parse("", 0);
  } catch (const Exit&) {
    fail("--help and --version only print");
  }
}

}  // namespace buna
