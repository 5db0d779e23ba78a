#include "io/files/sink.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "io/fields.h"
#include "io/files/command.h"
#include "io/files/file_descriptor.h"
#include "io/files/folders.h"
#include "io/files/overwrite_guard.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

constexpr int kWriteFlags = O_WRONLY | O_CREAT | O_CLOEXEC;
constexpr mode_t kNewFileMode = 0666;

class InPlaceSink : public Sink {
 public:
  explicit InPlaceSink(Descriptor file) : file_(std::move(file)) {}

  void write(std::string_view bytes) override {
    if (is_terminal_ && !bytes.empty()) hide_status_line();
    file_.write(bytes);
  }
  void close() override { file_.close(); }

 private:
  Descriptor file_;
  bool is_terminal_ = isatty(file_.fd()) == 1;
};

class CommandSink : public Sink {
 public:
  explicit CommandSink(const std::string& text) : command_(text, Command::Direction::kToCommand) {}

  void write(std::string_view bytes) override {
    try {
      command_.pipe().write(bytes);
    } catch (const Error&) {
      command_.finish();  // if the command failed, that is the better message
      throw;
    }
  }
  void close() override { command_.finish(); }

 private:
  Command command_;
};

// Writes a file that has no name until it is whole, so that not even a kill leaves part of it. Some
// file systems, such as NFS, have no such files; there it has a temporary name from the start.
class ReplacingSink : public Sink {
 public:
  ReplacingSink(fs::path path, const std::string& name, Durability durability)
      : claim_(name), path_(std::move(path)), durability_(durability) {
    struct stat old {};
    const bool exists = stat(path_.c_str(), &old) == 0;
    if (exists && access(path_.c_str(), W_OK) != 0) fail_with_errno("cannot write " + name);
    int fd = -1;
    if (access(kOwnDescriptors, F_OK) == 0) {
      fd = open(path_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
    }
    if (fd < 0) fd = open(choose_temporary().c_str(), kWriteFlags | O_EXCL, kNewFileMode);
    file_ = Descriptor(fd, name);
    if (exists) fchmod(file_.fd(), old.st_mode & ACCESSPERMS);
  }

  ~ReplacingSink() override {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  void write(std::string_view bytes) override { file_.write(bytes); }

  void close() override {
    if (durability_ == Durability::kOnDisk) file_.sync();
    if (temporary_.empty()) name_file();
    file_.close();
    if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) fail_to_write();
    temporary_.clear();
    claim_.fulfil();
    if (durability_ == Durability::kOnDisk) sync_folder(path_.parent_path());
  }

 private:
  static constexpr const char* kOwnDescriptors = "/proc/self/fd/";

  const fs::path& choose_temporary() {
    std::random_device random;
    temporary_ =
        temporary_path(path_.parent_path(), fmt::format("{:08x}{:08x}.tmp", random(), random()));
    return temporary_;
  }

  void name_file() {
    // Some file systems report a failed write only on closing, and the link needs an open file.
    Descriptor(fcntl(file_.fd(), F_DUPFD_CLOEXEC, 0), file_.name()).close();
    // A link cannot replace a file, as renaming can.
    if (!link_as(path_) && !link_as(choose_temporary())) fail_to_write();
  }

  bool link_as(const fs::path& path) const {
    const std::string unnamed = kOwnDescriptors + std::to_string(file_.fd());
    return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
  }

  [[noreturn]] void fail_to_write() const { fail_with_errno("cannot write " + file_.name()); }

  OutputClaim claim_;
  fs::path path_, temporary_;
  Durability durability_;
  Descriptor file_;
};

// The regular file, present or not, that `path` leads to through any symbolic links. There is none
// for a device, a FIFO, or a descriptor's link in /proc, which is where /dev/stdout leads.
std::optional<fs::path> replaceable_file(const fs::path& name) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  fs::path path = fs::absolute(name, error);
  for (int links = 0; links < kMaxLinks; ++links) {
    const fs::path folder = fs::canonical(path.parent_path(), error);
    if (error || starts_with(folder.native(), "/proc/")) break;
    path = folder / path.filename();
    const fs::file_type type = fs::symlink_status(path, error).type();
    if (type == fs::file_type::regular || type == fs::file_type::not_found) return path;
    if (type != fs::file_type::symlink) break;
    path = folder / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Sink> open_sink(const Location& location, Durability durability) {
  const std::string& target = location.target;
  if (location.kind == Location::Kind::kCommand) return std::make_unique<CommandSink>(target);
  if (location.kind == Location::Kind::kStandardStream) {
    note_named_by_user("/dev/stdout");
    const OutputClaim claim("/dev/stdout");
    return std::make_unique<InPlaceSink>(
        Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output"));
  }
  if (std::optional<fs::path> path = replaceable_file(target)) {
    return std::make_unique<ReplacingSink>(std::move(*path), target, durability);
  }
  const OutputClaim claim(target);
  return std::make_unique<InPlaceSink>(
      Descriptor(open(target.c_str(), kWriteFlags | O_TRUNC, kNewFileMode), target));
}

}  // namespace buna
