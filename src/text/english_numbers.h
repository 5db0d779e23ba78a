#pragma once

#include <string>
#include <string_view>

namespace buna {

// `text` with its numbers as an English speaker reads them, in lower case: 1,200.5, 21st, 1990s,
// 5%, $3.50, $2 million, 10:05 and the years 1100 to 2099. Digits within a word, as in Q4, stay.
std::string spell_english_numbers(std::string_view text);

}  // namespace buna
