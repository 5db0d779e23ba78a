#pragma once

#include <string>
#include <vector>

#include "io/options.h"

namespace buna {

// A program's options, as a library takes them: a list of `--name=value`.
class Flags : public Options {
 public:
  explicit Flags(const std::vector<std::string>& flags) : Options(command_line(flags)) {}

  // Sets the targets. Any fault is an Error, and prints nothing.
  void apply();

 private:
  static std::vector<std::string> command_line(std::vector<std::string> flags);
};

}  // namespace buna
