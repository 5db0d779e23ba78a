#pragma once

#include <cstdint>
#include <string_view>

#include "io/fields.h"
#include "io/output.h"

namespace buna {

// Writes the line `word number`. A word that starts with U+FEFF gets a space before it, since at
// the start of a line that character is read as a byte-order mark.
inline void write_word_line(Output& output, std::string_view word, int64_t number) {
  output.print("{}{} {}\n", starts_with(word, kByteOrderMark) ? " " : "", word, number);
}

}  // namespace buna
