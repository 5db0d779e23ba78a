#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace buna {

// Owns a file descriptor. Every failure is an Error that gives its name and the system's reason.
class Descriptor {
 public:
  Descriptor() = default;
  // Takes the result of a system call: a negative `fd` throws "cannot open <name>: ...".
  Descriptor(int fd, const std::string& name);
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  static Descriptor open_for_reading(const std::string& path);
  // A file in `directory` that has no name, and so vanishes with the process.
  static Descriptor temporary(const std::string& directory);

  int fd() const { return fd_; }
  const std::string& name() const { return name_; }
  // Of a regular file only.
  std::optional<int64_t> size() const;

  // Whether read_some() would return at once.
  bool ready() const;
  // Returns 0 only at the end.
  size_t read_some(void* data, size_t size);
  // Reads exactly `size` bytes. Threads may call it at the same time.
  void read_at(int64_t offset, void* data, size_t size) const;
  void write(std::string_view bytes);
  void sync();
  void close();

 private:
  int fd_ = -1;
  std::string name_;
};

}  // namespace buna
