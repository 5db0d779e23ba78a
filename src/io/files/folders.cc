#include "io/files/folders.h"

#include "io/fields.h"
#include "io/files/file_descriptor.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = ".buna-";

}  // namespace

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
