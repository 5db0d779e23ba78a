#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace buna {

// Notices that a text without labels is really a table, whose labels would be taken for words.
class ColumnCheck {
 public:
  void add(std::string_view line, int64_t line_number);
  // Throws if nearly every line has a column of the same kind.
  void finish(const std::string& path) const;

 private:
  struct Evidence {
    int64_t lines = 0, first_line = 0;
    std::string first_label;
  };
  static constexpr int kKinds = 8;

  int64_t lines_ = 0;
  std::array<Evidence, kKinds> evidence_;
};

}  // namespace buna
