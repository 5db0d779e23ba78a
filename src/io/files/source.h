// Where an Input's bytes come from.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/file_name.h"

namespace buna {

class Source {
 public:
  virtual ~Source() = default;

  // Returns 0 only at the end.
  virtual size_t read_some(char* data, size_t size) = 0;
  // Whether read_some() would return without waiting for a writer.
  virtual bool ready() = 0;
  virtual std::optional<int64_t> remaining() const { return std::nullopt; }
  // Of a regular file, compressed or not.
  virtual std::optional<double> share_read() const { return std::nullopt; }
  virtual void close() {}
};

std::unique_ptr<Source> open_source(const Location& location);

}  // namespace buna
