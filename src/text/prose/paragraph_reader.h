#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "io/line_reader.h"

namespace buna {

// Joins the lines of a document that were wrapped, and leaves apart those that its author ended:
// headings, the items of a list, a speaker's turns.
class ParagraphReader {
 public:
  // Moves to the next paragraph of `lines`, which must be the same each time. False at the end.
  bool next(LineReader& lines);
  // Without the mark of a heading, an item or a quoted mail.
  const std::string& text() const { return text_; }
  int64_t first_line() const { return first_line_; }

 private:
  struct Line {
    std::string text;
    int64_t number;
    size_t width;  // in columns, marks and indentation included
    bool is_item, is_heading;
  };

  bool read_block(LineReader& lines);
  bool is_wrapped(const Line& line, const Line& next) const;

  std::deque<Line> block_;  // what is left of the lines up to a blank one
  size_t width_ = 0;        // of its longest
  bool has_capitals_ = false, is_cut_ = false;
  std::string text_;
  int64_t first_line_ = 0;
};

}  // namespace buna
