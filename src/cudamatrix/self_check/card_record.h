#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "io/files/file_lock.h"
#include "matrix/device.h"

namespace buna {

// What is known of a card with one driver, build and precision: a file under the user's cache
// folder. It only saves time, so one that cannot be read or written is as none. Processes hold it
// in turn, so that one checks the card while the others wait.
class CardRecord {
 public:
  explicit CardRecord(const Device::Traits& traits);

  void save() const;
  // What to tell a user who doubts it.
  std::string advice() const;

  std::map<std::string, std::string> faults;  // by check or list of paths; empty if it passed
  std::map<std::string, double> seconds;      // of the trial step, by list of paths

 private:
  std::string software_;
  std::filesystem::path path_;  // empty without a cache folder
  std::optional<FileLock> lock_;
};

}  // namespace buna
