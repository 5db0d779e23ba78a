#include "io/line_reader.h"

#include <algorithm>
#include <cstring>

#include "io/file_kind.h"
#include "io/utf8.h"

namespace buna {

LineReader::LineReader(const FileName& name, Encoding encoding)
    : LineReader(Input(name), encoding) {}

LineReader::LineReader(Input input, Encoding encoding)
    : input_(std::move(input)), encoding_(encoding) {}

bool LineReader::read_raw_line() {
  if (unsplit_.empty()) {
    if (!input_.read_line(&line_)) return false;
    const bool file_has_newline = input_.position() > static_cast<int64_t>(line_.size());
    if (file_has_newline) return true;
    unsplit_ = line_;
  }
  line_ = unsplit_.substr(0, unsplit_.find('\r'));
  unsplit_.remove_prefix(std::min(line_.size() + 1, unsplit_.size()));
  return true;
}

bool LineReader::next_nonblank() {
  while (next()) {
    if (!trim(line_).empty()) return true;
  }
  return false;
}

bool LineReader::next() {
  if (!read_raw_line()) return false;
  ++line_number_;
  // On any line, because files get joined with cat.
  if (starts_with(line_, kByteOrderMark)) line_.remove_prefix(kByteOrderMark.size());
  while (!line_.empty() && line_.back() == '\r') line_.remove_suffix(1);
  check_encoding();
  return true;
}

void LineReader::check_encoding() const {
  constexpr size_t kNone = std::string_view::npos;
  const size_t zero = line_.find('\0');
  const size_t valid = encoding_ == Encoding::kUtf8 ? valid_utf8_length(line_) : line_.size();
  if (line_number_ > 1 && zero == kNone && valid == line_.size()) return;

  std::string_view kind = input_.kind();
  // Without a mark, UTF-16 shows in the single zeros beside Latin letters.
  if (kind.empty() && zero < 2 && line_.find(std::string_view("\0\0", 2)) == kNone) {
    kind = "UTF-16 text";
  }
  if (starts_with(kind, "UTF")) {
    fail("this is {}, not UTF-8; convert it: iconv -f {} -t UTF-8", kind,
         kind.substr(0, kind.find(' ')));
  }
  if (!kind.empty() && !may_be_text(kind)) {
    fail("the file is {}, where text is wanted", kind);
  }
  if (zero != kNone) fail("byte {} is zero, so this is binary data, not text", zero + 1);
  if (valid != line_.size()) {
    fail("byte {} (0x{:02x}) is not UTF-8; convert the file: iconv -f ITS-ENCODING -t UTF-8",
         valid + 1, static_cast<unsigned char>(line_[valid]));
  }
}

const std::vector<std::string_view>& LineReader::fields() {
  split_fields(line_, &fields_);
  return fields_;
}

std::string LineReader::where() const { return fmt::format("{}:{}", name(), line_number_); }

std::string read_text(const FileName& name, Encoding encoding) {
  std::string text;
  for (LineReader lines(name, encoding); lines.next();) text.append(lines.line()).push_back('\n');
  return text;
}

}  // namespace buna
