#include "io/files/folders.h"

#include <algorithm>
#include <utility>

#include "io/fields.h"
#include "io/files/file_descriptor.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = ".buna-";

}  // namespace

std::vector<fs::path> files_under(const fs::path& folder, const fs::path& left_out) {
  std::vector<fs::path> entries(fs::directory_iterator(folder), {}), files;
  std::sort(entries.begin(), entries.end());
  for (const fs::path& path : entries) {
    std::error_code missing;
    if (starts_with(path.filename().native(), ".")) continue;
    if (!fs::is_directory(path)) {
      files.push_back(path);
    } else if (!fs::equivalent(path, left_out, missing)) {
      for (fs::path& file : files_under(path, left_out)) files.push_back(std::move(file));
    }
  }
  return files;
}

fs::path temporary_path(const fs::path& folder, std::string_view name) {
  return (folder / kTemporaryPrefix).concat(name);
}

bool is_temporary(const fs::path& path) {
  return starts_with(path.filename().native(), kTemporaryPrefix);
}

void remove_temporaries(const fs::path& folder) {
  if (!fs::is_directory(folder)) return;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (is_temporary(path)) fs::remove_all(path);
  }
}

void sync_folder(const fs::path& folder) { Descriptor::open_for_reading(folder).sync(); }

}  // namespace buna
