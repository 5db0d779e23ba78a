#include "io/input.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "io/file_kind.h"
#include "io/files/compression.h"

namespace buna {
namespace {

constexpr size_t kReadSize = 1 << 16;
constexpr size_t kLongestLine = 1 << 30;
constexpr size_t kStartKept = 512;

}  // namespace

Input::Input(const FileName& name) : buffer_(kReadSize) {
  const Location location = locate_input(name);
  const bool is_file = location.kind == Location::Kind::kFile;
  name_ = is_file                                     ? location.target
          : location.kind == Location::Kind::kCommand ? "`" + name.text + "`"
                                                      : "standard input";
  buffer_position_ = location.offset;
  source_ = open_source(location);
  if (location.offset == 0) source_ = decompressing(std::move(source_), name_);
}

Input::Input(Input&& other) noexcept = default;
Input::~Input() = default;

std::string_view Input::kind() const { return kind_of_file(start_); }

std::optional<int64_t> Input::remaining() const {
  const std::optional<int64_t> unread = source_->remaining();
  if (!unread) return std::nullopt;
  return *unread + static_cast<int64_t>(end_ - begin_);
}

std::optional<double> Input::share_read() const {
  if (!share_buffered_) return std::nullopt;
  const auto buffered = static_cast<double>(buffer_position_) + static_cast<double>(end_);
  return *share_buffered_ * static_cast<double>(position()) / std::max(buffered, 1.0);
}

void Input::fill(size_t count) {
  if (begin_ != 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    buffer_position_ = position();
    end_ -= begin_;
    begin_ = 0;
  }
  while (end_ < count && !ended_) {
    if (end_ == buffer_.size()) buffer_.resize(2 * end_);
    const size_t got = source_->read_some(buffer_.data() + end_, buffer_.size() - end_);
    end_ += got;
    ended_ = got == 0;
    share_buffered_ = source_->share_read();
  }
  if (buffer_position_ == 0) start_.assign(buffer_.data(), std::min(end_, kStartKept));
}

size_t Input::read(void* data, size_t size) {
  char* const out = static_cast<char*>(data);
  size_t done = 0;
  while (done < size) {
    size_t got = 0;
    if (begin_ == end_ && size - done >= kReadSize && !ended_) {
      got = source_->read_some(out + done, size - done);
      buffer_position_ += static_cast<int64_t>(got);
      ended_ = got == 0;
    } else {
      got = look_ahead(1).copy(out + done, size - done);
      skip(got);
    }
    if (got == 0) break;
    done += got;
  }
  return done;
}

bool Input::read_line(std::string_view* line) {
  for (size_t searched = 0;;) {
    const std::string_view bytes = look_ahead(searched + 1);
    const size_t newline = bytes.find('\n', searched);
    if (newline != std::string_view::npos || bytes.size() == searched) {
      *line = bytes.substr(0, newline);
      skip(std::min(line->size() + 1, bytes.size()));
      return !bytes.empty();
    }
    searched = bytes.size();
    if (searched >= kLongestLine) {
      fail("{}, byte {}: a line must be shorter than 1 GiB", name_, position());
    }
  }
}

bool Input::line_ready() {
  for (size_t searched = 0;;) {
    const std::string_view bytes = look_ahead(0);
    if (ended_ || bytes.find('\n', searched) != std::string_view::npos) return true;
    searched = bytes.size();
    if (searched >= kLongestLine) return true;  // to be refused
    if (!source_->ready()) return false;
    fill(searched + 1);
  }
}

bool Input::has_ready(size_t bytes) {
  for (size_t size = 0; (size = look_ahead(0).size()) < bytes; fill(size + 1)) {
    if (ended_ || !source_->ready()) return false;
  }
  return true;
}

void Input::close() {
  ended_ = true;
  source_->close();
}

}  // namespace buna
