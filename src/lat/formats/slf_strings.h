// The fields and words of SLF files. HTK quotes and escapes its strings; other writers do neither,
// and have marks of their own for what is not a word.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/line_reader.h"
#include "text/words/word_table.h"

namespace buna {

struct SlfField {
  std::string_view name, value;  // the value is as written, with any quotes
};

// The current line, up to any comment. Without `quoting`, all white space ends a value.
std::vector<SlfField> split_slf_line(const LineReader& lines, bool quoting);

// Undoes HTK's quotes, and its escapes `\c` and `\ooo`.
std::string slf_unquoted(const LineReader& lines, std::string_view value);

// The word or words that the value of `W=` stands for. `known` settles whether 'n' is in quotes,
// and whether the (2) of the(2) only numbers a pronunciation.
std::string slf_spelling(const LineReader& lines, std::string_view value, bool quoting,
                         const WordTable& known);

enum class SlfMark { kNone, kStart, kEnd, kFiller };

// A noise, such as [COUGH], is a filler unless it is a `known` word.
SlfMark slf_mark_of(std::string_view spelling, const WordTable& known);

}  // namespace buna
