#include "io/files/file_descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "io/files/folders.h"
#include "io/files/overwrite_guard.h"

namespace buna {

Descriptor::Descriptor(int fd, const std::string& name) : fd_(fd), name_(name) {
  if (fd < 0) fail_with_errno("cannot open " + name);
}

Descriptor::Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(name_, other.name_);
  return *this;
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Descriptor Descriptor::open_for_reading(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  note_input(path);
  return file;
}

Descriptor Descriptor::temporary(const std::string& directory) {
  const std::string name = "a temporary file in " + directory;
  std::string path = temporary_path(directory, "XXXXXX");
  Descriptor file(mkostemp(path.data(), O_CLOEXEC), name);
  unlink(path.c_str());
  return file;
}

std::optional<int64_t> Descriptor::size() const {
  struct stat status {};
  if (fstat(fd_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

bool Descriptor::ready() const {
  pollfd readable{fd_, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&readable, 1, 0)) != 0;
}

size_t Descriptor::read_some(void* data, size_t size) {
  throw_if_cancelled();
  pollfd readable{fd_, POLLIN, 0};
  while (cancellation_flag &&
         TEMP_FAILURE_RETRY(poll(&readable, 1, kCancellationPollMilliseconds)) == 0) {
    throw_if_cancelled();
  }
  const ssize_t count = TEMP_FAILURE_RETRY(::read(fd_, data, size));
  if (count < 0) fail_with_errno("cannot read " + name_);
  return count;
}

void Descriptor::read_at(int64_t offset, void* data, size_t size) const {
  for (size_t done = 0; done < size;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(fd_, static_cast<char*>(data) + done, size - done, offset + done));
    if (count < 0) fail_with_errno("cannot read " + name_);
    if (count == 0) fail("{} is cut short at byte {}", name_, offset + done);
    done += count;
  }
}

void Descriptor::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(fd_, bytes.data(), bytes.size()));
    if (count < 0) fail_with_errno("cannot write " + name_);
    bytes.remove_prefix(count);
  }
}

void Descriptor::sync() {
  // EINVAL: this kind of file, or of file system, has nothing to synchronise.
  if (fsync(fd_) != 0 && errno != EINVAL) fail_with_errno("cannot write " + name_);
}

void Descriptor::close() {
  if (fd_ >= 0 && ::close(std::exchange(fd_, -1)) != 0) fail_with_errno("cannot close " + name_);
}

}  // namespace buna
