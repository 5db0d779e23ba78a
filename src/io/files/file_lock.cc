#include "io/files/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "base/stopwatch.h"

namespace buna {

FileLock::FileLock(const std::string& path, double most_seconds)
    : fd_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  const Stopwatch clock;
  while (fd_ >= 0 && flock(fd_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         clock.seconds() < most_seconds) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

FileLock::~FileLock() {
  if (fd_ >= 0) close(fd_);
}

}  // namespace buna
