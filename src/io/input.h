#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/file_name.h"

namespace buna {

class Source;

// Buffered bytes from a file, standard input or a command, decompressed if they are compressed.
// Reaching the end is an Error if the command failed or the checksum is wrong. A view that is
// returned is valid until the next read or peek.
class Input {
 public:
  static constexpr int kEnd = -1;

  explicit Input(const FileName& name);
  Input(Input&& other) noexcept;
  ~Input();

  // For messages.
  const std::string& name() const { return name_; }
  // Its kind_of_file(), by the first bytes that have been looked at.
  std::string_view kind() const;
  // The offset of the next byte.
  int64_t position() const { return buffer_position_ + static_cast<int64_t>(begin_); }
  // How many bytes are left, if that can be known: not for pipes or compressed files.
  std::optional<int64_t> remaining() const;
  // About how much has been consumed, from 0 to 1; not for pipes. It costs no system call.
  std::optional<double> share_read() const;

  // The next bytes, not consumed: `count` or more unless the input ends first.
  std::string_view look_ahead(size_t count) {
    if (end_ - begin_ < count) fill(count);
    return {buffer_.data() + begin_, end_ - begin_};
  }
  // Consumes bytes that look_ahead() has shown.
  void skip(size_t count) { begin_ += count; }
  // The next byte, or kEnd.
  int peek() {
    const std::string_view bytes = look_ahead(1);
    return bytes.empty() ? kEnd : static_cast<unsigned char>(bytes[0]);
  }
  // Returns the number of bytes read, which is less than `size` only at the end.
  size_t read(void* data, size_t size);
  // Reads through the next '\n', which `line` leaves out. False at the end.
  bool read_line(std::string_view* line);
  // Whether read_line() would return without waiting for a writer.
  bool line_ready();
  // Whether so many more bytes are there to be read, without waiting.
  bool has_ready(size_t bytes);

  // For a reader that stops before the end. Verifies the checksum of compressed input, unless a
  // pipe has yet to bring it. Waits for a command, and throws if it failed for any reason but our
  // leaving its output unread.
  void close();

 private:
  void fill(size_t count);

  std::string name_, start_;
  std::unique_ptr<Source> source_;
  std::vector<char> buffer_;
  size_t begin_ = 0, end_ = 0;
  int64_t buffer_position_ = 0;
  std::optional<double> share_buffered_;
  bool ended_ = false;
};

}  // namespace buna
