#include "text/prose/paragraph_reader.h"

#include <algorithm>
#include <utility>

#include "text/prose/sentence_breaks.h"
#include "text/sentence_case.h"
#include "text/unicode.h"

namespace buna {
namespace {

constexpr size_t kMostBlockLines = 256, kMostParagraphBytes = 1 << 20;
// Wrapped text is between these widths. Shorter lines are a list, and longer ones are whole.
constexpr size_t kNarrowest = 30, kWidest = 140;
// Lines that were set in a proportional font differ in their number of letters.
constexpr double kShareOfFullLine = 0.8;
constexpr std::string_view kSoftHyphen = "\u00AD";

size_t columns_of(std::string_view text) {
  size_t columns = 0;
  while (!text.empty()) columns += is_cjk(take_character(&text)) ? 2 : 1;
  return columns;
}

bool consists_of(std::string_view field, std::string_view bytes) {
  return !field.empty() && field.find_first_not_of(bytes) == std::string_view::npos;
}

bool is_item_mark(std::string_view field) {
  const bool is_number = field.size() <= 3 && (ends_with(field, ".") || ends_with(field, ")")) &&
                         consists_of(field.substr(0, field.size() - 1), "0123456789");
  return is_number || field == "-" || field == "*" || field == "+" || field == "•";
}

// A word that ends the line in a hyphen goes on in the next.
bool joins_without_space(std::string_view line, std::string_view next) {
  const bool is_hyphenated =
      line.size() > 1 && line.back() == '-' && !consists_of(line.substr(line.size() - 2, 1), " -");
  return is_hyphenated || ends_with(line, kSoftHyphen) || begins_unspaced(next);
}

}  // namespace

bool ParagraphReader::read_block(LineReader& lines) {
  if (block_.empty()) {
    width_ = 0;
    has_capitals_ = false;
  }
  is_cut_ = false;
  while (!is_cut_ && lines.next()) {
    std::string_view text = lines.line(), rest = text, mark;
    while (consists_of(mark = take_word(&rest), ">")) text = rest;
    // A rule, such as a heading's underline, parts paragraphs as a blank line does.
    if (mark.empty() || consists_of(trim(text), "-=*_")) {
      if (block_.empty()) continue;
      break;
    }
    const bool is_heading = consists_of(mark, "#"), is_item = is_heading || is_item_mark(mark);
    text = trim(is_item ? rest : text);
    const size_t width = columns_of(lines.line().substr(0, text.end() - lines.line().begin()));
    block_.push_back({std::string(text), lines.line_number(), width, is_item, is_heading});
    width_ = std::max(width_, width);
    has_capitals_ = has_capitals_ || (has_upper_case(text) && has_lower_case(text));
    is_cut_ = block_.size() == kMostBlockLines;
  }
  return !block_.empty();
}

bool ParagraphReader::is_wrapped(const Line& line, const Line& next) const {
  if (line.is_heading || next.is_item) return false;
  std::string_view rest = next.text;
  const std::string_view word = take_word(&rest);
  const bool is_full = static_cast<double>(line.width + 1 + columns_of(word)) >
                       kShareOfFullLine * static_cast<double>(width_);
  if (is_full && width_ >= kNarrowest && width_ <= kWidest) return true;
  return has_capitals_ && has_lower_case(word) && !has_upper_case(word) &&
         !ends_sentence(line.text.substr(line.text.find_last_of(' ') + 1));
}

bool ParagraphReader::next(LineReader& lines) {
  if (block_.empty() && !read_block(lines)) return false;
  first_line_ = block_.front().number;
  text_.clear();
  for (bool goes_on = true; goes_on;) {
    if (block_.size() == 1 && is_cut_) read_block(lines);
    const Line line = std::move(block_.front());
    block_.pop_front();
    text_ += line.text;
    goes_on = !block_.empty() && text_.size() < kMostParagraphBytes && is_wrapped(line, block_[0]);
    if (goes_on && !joins_without_space(line.text, block_[0].text)) text_ += ' ';
  }
  return true;
}

}  // namespace buna
