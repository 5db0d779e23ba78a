// Keeps a program from writing over a file that it reads, whichever of the two it opens first and
// however the paths are spelt. It holds for the files that the user names, and so not for a
// program's own, such as a checkpoint. Input and Output call it.
#pragma once

#include <string>

namespace buna {

// Starts afresh, or stops. It is off in a library's host, whose calls are separate jobs.
void guard_against_overwriting(bool on);

// `path` is an argument of the program, or a line of a list that is.
void note_named_by_user(const std::string& path);

// `command` is an argument that a shell will run. What it sends to a file with `>` is an output
// and, if the program reads from it, the other files that it names are inputs.
void note_command(const std::string& command, bool is_input);

// The files in `directory` are the program's own after all, though the user may have named some.
void note_own_directory(const std::string& directory);

// Throws if `path` is also an output.
void note_input(const std::string& path);

// A file's being written. Throws if `path` is also an input, or another open output.
class OutputClaim {
 public:
  explicit OutputClaim(const std::string& path);
  OutputClaim(const OutputClaim&) = delete;
  OutputClaim& operator=(const OutputClaim&) = delete;
  ~OutputClaim();

  // The file is written, and may be read back.
  void fulfil();

 private:
  std::string file_;  // empty if it is not guarded
};

}  // namespace buna
