#pragma once

#include <fmt/core.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "io/fields.h"
#include "io/input.h"

namespace buna {

// kAnyBytes is for files that Kaldi reads in any 8-bit encoding. Both refuse UTF-16.
enum class Encoding { kUtf8, kAnyBytes };

// Reads a text file as people save it: with a byte-order mark, CRLF or no final newline, and plain
// or compressed. A damaged compressed file or a failed command is an Error.
//
//   for (LineReader lines(plain_path(path)); lines.next();) use(lines.fields());
class LineReader {
 public:
  explicit LineReader(const FileName& name, Encoding encoding = Encoding::kUtf8);
  // Takes over an input of which nothing has been consumed.
  explicit LineReader(Input input, Encoding encoding = Encoding::kUtf8);

  // Moves to the next line, blank or not. False at the end.
  bool next();
  bool next_nonblank();
  // Whether next() would return without waiting for the writer of a pipe.
  bool ready() { return !unsplit_.empty() || input_.line_ready(); }
  // Without its line end. Valid, like the fields, until next() or ready().
  std::string_view line() const { return line_; }
  // Splits the line at ASCII white space.
  const std::vector<std::string_view>& fields();

  Input& input() { return input_; }
  const std::string& name() const { return input_.name(); }
  std::optional<double> share_read() const { return input_.share_read(); }
  // Counts from 1.
  int64_t line_number() const { return line_number_; }
  // `file:line`
  std::string where() const;

  // Throws Error("file:line: message").
  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    buna::fail("{}: {}", where(), fmt::format(format, std::forward<Args>(args)...));
  }

  // The finite number that `field` spells, or an Error: "expected <what>, found ...".
  template <typename T>
  T number(std::string_view field, std::string_view what) const {
    const std::optional<T> value = parse_number<T>(field);
    if (!value || !std::isfinite(*value)) fail("expected {}, found {}", what, in_quotes(field));
    return *value;
  }

 private:
  bool read_raw_line();
  void check_encoding() const;

  Input input_;
  Encoding encoding_;
  std::string_view line_;
  std::string_view unsplit_;  // what is left of a file whose lines end in CR alone
  std::vector<std::string_view> fields_;
  int64_t line_number_ = 0;
};

// The whole of a small text file, with every line ending in '\n'.
std::string read_text(const FileName& name, Encoding encoding = Encoding::kUtf8);

}  // namespace buna
