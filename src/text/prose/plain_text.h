// Text as people type it, in the two forms in which recognisers write.
#pragma once

#include <string>
#include <string_view>

namespace buna {

// Both give words between single spaces. Symbols such as </s> stay, and tags such as [noise] go.

// In lower case, with English numbers and & spelt out, and no punctuation but a word's apostrophe.
std::string spoken_form(std::string_view text);
// With its case and digits, in ASCII's marks. Quotes, brackets and markup go, and a pause is a
// comma.
std::string written_form(std::string_view text);

}  // namespace buna
