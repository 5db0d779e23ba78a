#include "io/overwrite_guard.h"

#include <atomic>
#include <filesystem>
#include <mutex>
#include <unordered_map>

#include "base/error.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

struct FileUse {
  bool named = false, read = false, to_be_written = false, open_for_writing = false;
};

std::atomic<bool> guarding = false;
std::mutex uses_mutex;
std::unordered_map<std::string, FileUse> uses;

// The one name of a regular file, present or not. Empty for all else, and while the guard is off.
std::string guarded_file(const std::string& path) {
  if (!guarding) return {};
  std::error_code error;
  const fs::file_type type = fs::status(path, error).type();
  if (type != fs::file_type::regular && type != fs::file_type::not_found) return {};
  return fs::weakly_canonical(fs::absolute(path, error), error);
}

[[noreturn]] void refuse_overwriting(const std::string& file) {
  fail("{} is both an input and an output; give the output another name", file);
}

}  // namespace

void guard_against_overwriting(bool on) {
  const std::lock_guard lock(uses_mutex);
  uses.clear();
  guarding = on;
}

void note_named_by_user(const std::string& path) {
  const std::string file = guarded_file(path);
  if (file.empty()) return;
  const std::lock_guard lock(uses_mutex);
  uses[file].named = true;
}

void note_own_directory(const std::string& directory) {
  const fs::path folder = fs::weakly_canonical(fs::absolute(directory));
  const std::lock_guard lock(uses_mutex);
  for (auto& [file, use] : uses) use.named &= fs::path(file).parent_path() != folder;
}

void note_input(const std::string& path) {
  const std::string file = guarded_file(path);
  if (file.empty()) return;
  const std::lock_guard lock(uses_mutex);
  FileUse& use = uses[file];
  if (use.to_be_written) refuse_overwriting(file);
  use.read = true;
}

OutputClaim::OutputClaim(const std::string& path) {
  const std::string file = guarded_file(path);
  const std::lock_guard lock(uses_mutex);
  const auto found = uses.find(file);
  if (found == uses.end() || !found->second.named) return;
  FileUse& use = found->second;
  if (use.read) refuse_overwriting(file);
  if (use.open_for_writing) fail("{} is named for two outputs; give each its own name", file);
  use.to_be_written = use.open_for_writing = true;
  file_ = file;
}

OutputClaim::~OutputClaim() {
  if (file_.empty()) return;
  const std::lock_guard lock(uses_mutex);
  if (const auto found = uses.find(file_); found != uses.end()) {
    found->second.open_for_writing = false;
  }
}

void OutputClaim::fulfil() {
  if (file_.empty()) return;
  const std::lock_guard lock(uses_mutex);
  uses[file_].to_be_written = false;
}

}  // namespace buna
