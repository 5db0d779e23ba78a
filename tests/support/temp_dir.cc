#include "support/temp_dir.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "base/error.h"

namespace buna {

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "buna-test-XXXXXX") {
  if (!mkdtemp(path_.data())) fail_with_errno("cannot make " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(const std::string& name, std::string_view content) const {
  std::ofstream(path(name), std::ios::binary) << content;
  return path(name);
}

std::string TempDir::read(const std::string& name) const {
  std::ifstream file(path(name), std::ios::binary);
  if (!file) fail_with_errno("cannot read " + path(name));
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace buna
