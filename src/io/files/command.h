#pragma once

#include <sys/types.h>

#include <string>

#include "io/files/file_descriptor.h"

namespace buna {

// A shell command with a pipe from its standard output or to its standard input.
class Command {
 public:
  enum class Direction { kFromCommand, kToCommand };

  Command(const std::string& text, Direction direction);
  ~Command() { wait(); }

  Descriptor& pipe() { return pipe_; }

  // Closes the pipe, waits, and throws unless the command succeeded. With `cut_off`, dying of the
  // closed pipe is no failure.
  void finish(bool cut_off = false);

 private:
  void wait();

  std::string name_;
  Descriptor pipe_;
  pid_t process_ = 0;
  int status_ = 0;
};

}  // namespace buna
