#pragma once

#include <string>

namespace buna {

// Makes processes take turns, where that is a courtesy and not a need: after so many seconds, or if
// the file or folder cannot be opened or locked, it goes on without the lock.
class FileLock {
 public:
  FileLock(const std::string& path, double most_seconds);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int fd_;
};

}  // namespace buna
