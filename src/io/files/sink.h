// Where an Output's bytes go.
#pragma once

#include <memory>
#include <string_view>

#include "io/file_name.h"
#include "io/output.h"

namespace buna {

class Sink {
 public:
  virtual ~Sink() = default;

  virtual void write(std::string_view bytes) = 0;
  virtual void close() = 0;
};

std::unique_ptr<Sink> open_sink(const Location& location, Durability durability);

}  // namespace buna
