// Whoever opens a file says how its name is meant, so that a path is never run as a command.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace buna {

struct FileName {
  std::string text;
  bool extended;
};

// Kaldi's rxfilename or wxfilename: a file, `-`, `command |`, `| command` or `file:offset`.
inline FileName extended_name(std::string text) { return {std::move(text), true}; }

// A path taken literally, whatever it holds. Only `-` is special: standard input or output.
inline FileName plain_path(std::string text) { return {std::move(text), false}; }

// What a name stands for.
struct Location {
  enum class Kind { kStandardStream, kCommand, kFile };

  Kind kind;
  std::string target;  // the command or the path
  int64_t offset = 0;
};

// These throw if the name is not valid in that direction.
Location locate_input(const FileName& name);
Location locate_output(const FileName& name);

// Whether an input is a pipe, a terminal or a command, whose writer may keep us waiting.
bool is_live(const FileName& name);

}  // namespace buna
