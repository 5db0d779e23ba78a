#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace buna {

// Files that belong together. They are written aside, and take the place of an earlier set only
// when all are whole. Other files in the target stay.
class StagedFiles {
 public:
  // `names` are relative to `target`, which is made if need be. The last is away while the others
  // change, so a reader that finds it finds one set.
  StagedFiles(std::filesystem::path target, std::vector<std::string> names);
  ~StagedFiles();
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;

  // Where to write.
  const std::filesystem::path& folder() const { return folder_; }
  // Also removes the earlier files whose names were not written.
  void commit() const;

 private:
  std::filesystem::path target_, folder_;
  std::vector<std::string> names_;
};

}  // namespace buna
