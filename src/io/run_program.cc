#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <iostream>
#include <new>
#include <system_error>

#include "base/error.h"
#include "base/log.h"
#include "base/memory_limit.h"
#include "io/files/overwrite_guard.h"
#include "io/options.h"

namespace buna {
namespace {

// The next file that is opened would take a closed stream's place, and get its log lines or
// results. This stand-in is open the wrong way, so that using it still fails.
void occupy_closed_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

int run_to_exit(Options& options, const std::function<void(Options&)>& body) {
  int status = 0;
  try {
    body(options);
  } catch (const Exit& exit) {
    status = exit.status;
  }
  if (std::fflush(stdout) != 0) fail_with_errno("cannot write standard output");
  if (std::ferror(stdout) || !std::cout.flush()) fail("cannot write standard output");
  return status;
}

}  // namespace

int run_program(int argc, const char* const* argv, const std::function<void(Options&)>& body) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is then reported like a full disk
  std::signal(SIGCHLD, SIG_DFL);  // if our parent ignores it, a command's status would be lost
  occupy_closed_streams();
  guard_against_overwriting(true);
  std::string message;
  try {
    Options options({argv, argv + argc});
    const std::string path = argv[0];
    set_program_name(path.substr(path.rfind('/') + 1));
    const int status = run_to_exit(options, body);
    guard_against_overwriting(false);
    return status;
  } catch (const std::bad_alloc&) {
    message = out_of_memory_message();
  } catch (const std::system_error& error) {
    const bool no_thread = error.code() == std::errc::resource_unavailable_try_again;
    message = no_thread ? "cannot start a thread; lower --num-threads, or raise ulimit -u, -v or -d"
                        : error.what();
  } catch (const std::exception& error) {
    message = error.what();
  }
  guard_against_overwriting(false);
  set_status_line("");
  BUNA_LOG_AT("ERROR", "{}", message);
  return kErrorStatus;
}

}  // namespace buna
