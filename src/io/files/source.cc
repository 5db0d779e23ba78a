#include "io/files/source.h"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "io/files/command.h"
#include "io/files/file_descriptor.h"
#include "io/files/overwrite_guard.h"

namespace buna {
namespace {

class FileSource : public Source {
 public:
  FileSource(Descriptor file, int64_t offset) : file_(std::move(file)) {
    if (offset == 0) return;
    if (offset > file_.size().value_or(offset)) {
      fail("{} is shorter than the offset {}", file_.name(), offset);
    }
    if (lseek(file_.fd(), offset, SEEK_SET) < 0) fail_with_errno("cannot seek in " + file_.name());
  }

  size_t read_some(char* data, size_t size) override { return file_.read_some(data, size); }
  bool ready() override { return file_.ready(); }

  std::optional<int64_t> remaining() const override {
    const std::optional<int64_t> size = file_.size();
    if (!size) return std::nullopt;
    return *size - lseek(file_.fd(), 0, SEEK_CUR);
  }

  std::optional<double> share_read() const override {
    const int64_t size = file_.size().value_or(0);
    if (size == 0) return std::nullopt;
    return static_cast<double>(lseek(file_.fd(), 0, SEEK_CUR)) / static_cast<double>(size);
  }

 private:
  Descriptor file_;
};

class CommandSource : public Source {
 public:
  explicit CommandSource(const std::string& text)
      : command_(text, Command::Direction::kFromCommand) {}

  size_t read_some(char* data, size_t size) override {
    const size_t count = ended_ ? 0 : command_.pipe().read_some(data, size);
    ended_ = count == 0;
    if (ended_) command_.finish();
    return count;
  }

  bool ready() override { return ended_ || command_.pipe().ready(); }

  // A command with little left to write gets to end by itself, so that its status is meaningful.
  void close() override {
    constexpr size_t kPatience = 1 << 16;
    char ignored[4096];
    for (size_t drained = 0; drained < kPatience && !ended_;) {
      drained += read_some(ignored, sizeof(ignored));
    }
    command_.finish(/*cut_off=*/!std::exchange(ended_, true));
  }

 private:
  Command command_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Source> open_source(const Location& location) {
  if (location.kind == Location::Kind::kCommand) {
    return std::make_unique<CommandSource>(location.target);
  }
  if (location.kind == Location::Kind::kStandardStream) note_input("/dev/stdin");
  return std::make_unique<FileSource>(
      location.kind == Location::Kind::kFile
          ? Descriptor::open_for_reading(location.target)
          : Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input"),
      location.offset);
}

}  // namespace buna
