#include "io/output.h"

#include <fmt/format.h>  // Clang cannot link to the vformat_to of a libfmt built by GCC

#include <iterator>

#include "base/error.h"
#include "io/files/compression.h"

namespace buna {
namespace {

constexpr size_t kBufferSize = 1 << 16;

}  // namespace

Output::Output(const FileName& name, Durability durability) {
  const Location location = locate_output(name);
  name_ = location.kind == Location::Kind::kStandardStream ? "standard output" : name.text;
  sink_ = open_sink(location, durability);
  if (location.kind == Location::Kind::kFile)
    sink_ = compressing(std::move(sink_), location.target);
}

Output::~Output() = default;

void Output::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > kBufferSize) flush();
  if (bytes.size() < kBufferSize) {
    buffer_.append(bytes);
  } else {
    sink_->write(bytes);
    flushed_ += static_cast<int64_t>(bytes.size());
  }
}

void Output::vprint(fmt::string_view format, fmt::format_args args) {
  fmt::vformat_to(std::back_inserter(buffer_), format, args);
  if (buffer_.size() >= kBufferSize) flush();
}

void Output::flush() {
  BUNA_ASSERT(sink_ != nullptr);
  sink_->write(buffer_);
  flushed_ = position();
  buffer_.clear();
}

void Output::close() {
  flush();
  sink_->close();
  sink_.reset();
}

void write_file(const FileName& name, std::string_view content, Durability durability) {
  Output output(name, durability);
  output.write(content);
  output.close();
}

}  // namespace buna
