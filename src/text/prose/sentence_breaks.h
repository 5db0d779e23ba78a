// Where the sentences of a paragraph end. The abbreviations that it knows are English.
#pragma once

#include <string_view>

namespace buna {

// Removes the first sentence from `paragraph`, and returns it. Empty when none is left.
std::string_view take_sentence(std::string_view* paragraph);

// Whether a sentence ends with `word`, punctuation included, if `next` follows. Without a `next`,
// no abbreviation ends one.
bool ends_sentence(std::string_view word, std::string_view next = {});

}  // namespace buna
