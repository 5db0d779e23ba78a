#include "io/files/staged_files.h"

#include <utility>

#include "base/error.h"
#include "io/files/folders.h"

namespace buna {

namespace fs = std::filesystem;

StagedFiles::StagedFiles(fs::path target, std::vector<std::string> names)
    : target_(std::move(target)),
      folder_(temporary_path(target_, "staged")),
      names_(std::move(names)) {
  fs::remove_all(folder_);
  for (const std::string& name : names_) {
    if (fs::is_directory(fs::symlink_status(target_ / name))) {
      fail("cannot write {}, which is a directory", (target_ / name).string());
    }
    fs::create_directories((target_ / name).parent_path());
  }
  for (const std::string& name : names_) fs::create_directories((folder_ / name).parent_path());
}

StagedFiles::~StagedFiles() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void StagedFiles::commit() const {
  if (!names_.empty()) fs::remove(target_ / names_.back());
  for (const std::string& name : names_) {
    if (fs::exists(folder_ / name)) {
      fs::rename(folder_ / name, target_ / name);
    } else {
      fs::remove(target_ / name);
    }
  }
}

}  // namespace buna
