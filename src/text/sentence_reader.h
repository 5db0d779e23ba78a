#pragma once

#include <string_view>
#include <vector>

#include "io/line_reader.h"

namespace buna {

// Overwrites `sentences` with those of a line, each one or more words for take_field(). A leading
// <s> is dropped and every </s> ends a sentence; any other <s>, and <eps> and <brk>, are an Error.
void split_sentences(std::string_view line, std::vector<std::string_view>* sentences);

// Reads a user's text, a sentence a line.
class SentenceReader {
 public:
  explicit SentenceReader(const FileName& name) : lines_(name) {}

  // Moves to the next line, blank or not. False at the end.
  bool next_line();
  // The line's, from split_sentences(). A line without words has none.
  const std::vector<std::string_view>& sentences() const { return sentences_; }
  const LineReader& lines() const { return lines_; }

 private:
  LineReader lines_;
  std::vector<std::string_view> sentences_;
};

}  // namespace buna
