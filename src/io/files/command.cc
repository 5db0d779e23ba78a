#include "io/files/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace buna {
namespace {

constexpr int kShellSignalBase =
    128;  // a shell exits with this plus the signal that killed a child

// Returns 0 or an error number.
int spawn_shell(std::string text, int fd, int as_fd, pid_t* process) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fd, as_fd);

  // We ignore SIGPIPE, which the command would inherit.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  std::string shell = "sh", flag = "-c";
  char* const arguments[] = {shell.data(), flag.data(), text.data(), nullptr};
  const int error = posix_spawn(process, "/bin/sh", &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Command::Command(const std::string& text, Direction direction)
    : name_(fmt::format("the command `{}`", text)) {
  const bool reading = direction == Direction::kFromCommand;
  const std::string pipe_name = (reading ? "the pipe from " : "the pipe to ") + name_;
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail_with_errno("cannot open " + pipe_name);
  pipe_ = Descriptor(ends[reading ? 0 : 1], pipe_name);
  const Descriptor far_end(ends[reading ? 1 : 0], pipe_name);
  errno = spawn_shell(text, far_end.fd(), reading ? STDOUT_FILENO : STDIN_FILENO, &process_);
  if (errno != 0) fail_with_errno("cannot start " + name_);
}

void Command::wait() {
  pipe_ = Descriptor();
  if (process_ == 0) return;
  TEMP_FAILURE_RETRY(waitpid(process_, &status_, 0));
  process_ = 0;
}

void Command::finish(bool cut_off) {
  wait();
  if (WIFSIGNALED(status_)) {
    if (cut_off && WTERMSIG(status_) == SIGPIPE) return;
    fail("{} was killed by signal {} ({})", name_, WTERMSIG(status_), strsignal(WTERMSIG(status_)));
  }
  const int code = WEXITSTATUS(status_);
  if (code == 0 || (cut_off && code == kShellSignalBase + SIGPIPE)) return;
  fail("{} failed with exit status {}", name_, code);
}

}  // namespace buna
