// Unicode's view of text. A byte that is not valid UTF-8 stays as it is, and counts as a letter.
#pragma once

#include <string>
#include <string_view>

namespace buna {

// Removes the first character of `text`, which is not empty, and returns it. An invalid byte gives
// a value beyond Unicode, which append_character() turns back into it.
char32_t take_character(std::string_view* text);
void append_character(char32_t character, std::string* text);

// Unicode's White_Space, which includes the no-break spaces.
bool is_unicode_space(char32_t character);
// Accents and other marks count as letters.
bool is_letter_or_digit(char32_t character);
// Han, kana, bopomofo or a hangul syllable.
bool is_cjk(char32_t character);

bool is_ascii(std::string_view text);
bool has_lower_case(std::string_view text);
bool has_upper_case(std::string_view text);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// NFC and NFD.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);

// As take_field(), but any Unicode space separates.
std::string_view take_word(std::string_view* text);

// Removes from `word`, and returns, its first character if that is CJK, with the marks that follow
// it; otherwise all that comes before the first such character.
std::string_view take_cjk_unit(std::string_view* word);

}  // namespace buna
