#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "io/file_name.h"

namespace buna {

class Sink;

// kOnDisk makes close() wait until the file would survive a power cut.
enum class Durability { kCached, kOnDisk };

// Buffered bytes to a file, standard output or a command. Nothing counts as written until close():
// a regular file is written under a temporary name, and takes the old file's place only then.
// Symbolic links are followed; devices and FIFOs are written in place. A file named .gz, .bz2, .xz
// or .zst is compressed. One that the program also reads is refused; see overwrite_guard.h.
class Output {
 public:
  explicit Output(const FileName& name, Durability durability = Durability::kCached);
  // Without close(), discards what it can.
  ~Output();

  // For messages.
  const std::string& name() const { return name_; }
  // The number of bytes written so far.
  int64_t position() const { return flushed_ + static_cast<int64_t>(buffer_.size()); }

  void write(std::string_view bytes);
  void write(const void* data, size_t size) { write({static_cast<const char*>(data), size}); }
  template <typename... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    vprint(format, fmt::make_format_args(args...));
  }

  void flush();
  // Throws if the disk is full, the reader is gone or the command failed.
  void close();

 private:
  void vprint(fmt::string_view format, fmt::format_args args);

  std::string name_;
  std::unique_ptr<Sink> sink_;
  std::string buffer_;
  int64_t flushed_ = 0;
};

// Opens, writes and closes.
void write_file(const FileName& name, std::string_view content,
                Durability durability = Durability::kCached);

}  // namespace buna
