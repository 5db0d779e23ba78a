#include "io/files/overwrite_guard.h"

#include <atomic>
#include <filesystem>
#include <mutex>
#include <unordered_map>

#include <glob.h>
#include <regex>
#include <vector>
#include "base/error.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

struct FileUse {
  bool named = false, read = false, to_be_written = false, open_for_writing = false;
  bool emptied_by_shell = false;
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

std::vector<std::string> matching_files(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): options are parsed before any thread starts
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

// The shell empties the file at once, so this cannot wait until the other name is opened.
void note_redirection(const std::string& path) {
  const std::string file = guarded_file(path);
  if (std::error_code error; !fs::exists(file, error)) return;
  const std::lock_guard lock(uses_mutex);
  FileUse& use = uses[file];
  if (use.named) refuse_overwriting(file);
  use.emptied_by_shell = true;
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
  FileUse& use = uses[file];
  if (use.emptied_by_shell) refuse_overwriting(file);
  use.named = true;
}

void note_command(const std::string& command, bool is_input) {
  static const std::regex kWord(R"re((>*)\s*(?:"([^"]*)"|'([^']*)'|([^\s|<>;&()]+)))re");
  // std::regex recurses for each character of a word.
  constexpr size_t kLongestCommand = 8192;
  const std::string start = command.substr(0, kLongestCommand);
  for (std::sregex_iterator it(start.begin(), start.end(), kWord), end; it != end; ++it) {
    const std::string word = it->str(2) + it->str(3) + it->str(4);
    if (it->length(1) == 1) note_redirection(word);
    if (it->length(1) > 0 || !is_input) continue;
    for (const std::string& path : matching_files(word)) {
      note_named_by_user(path);
      note_input(path);
    }
  }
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
