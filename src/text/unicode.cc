#include "text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

namespace buna {
namespace {

constexpr char32_t kFirstInvalid = 0x110000;

const utf8proc_uint8_t* utf8_bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

utf8proc_category_t category_of(char32_t character) {
  return character < kFirstInvalid ? utf8proc_category(static_cast<utf8proc_int32_t>(character))
                                   : UTF8PROC_CATEGORY_LO;
}

bool is_mark(char32_t character) {
  const utf8proc_category_t category = category_of(character);
  return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

// Removes the longest beginning whose characters pass `test`, and returns it.
template <typename Test>
std::string_view take_while(std::string_view* text, const Test& test) {
  const std::string_view whole = *text;
  for (std::string_view rest = whole; !rest.empty() && test(take_character(&rest));) *text = rest;
  return whole.substr(0, whole.size() - text->size());
}

bool has_category(std::string_view text, utf8proc_category_t wanted) {
  take_while(&text, [wanted](char32_t character) { return category_of(character) != wanted; });
  return !text.empty();
}

char32_t with_case(char32_t character, utf8proc_int32_t (*change)(utf8proc_int32_t)) {
  return character < kFirstInvalid ? change(static_cast<utf8proc_int32_t>(character)) : character;
}

std::string in_form(std::string_view text, utf8proc_option_t form) {
  if (is_ascii(text)) return std::string(text);
  utf8proc_uint8_t* bytes = nullptr;
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the options are bits
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | form);
  const utf8proc_ssize_t length =
      utf8proc_map(utf8_bytes(text), static_cast<utf8proc_ssize_t>(text.size()), &bytes, options);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  return length < 0 ? std::string(text) : std::string(bytes, bytes + length);
}

}  // namespace

char32_t take_character(std::string_view* text) {
  utf8proc_int32_t character = *utf8_bytes(*text);
  utf8proc_ssize_t length = 1;
  if (character >= 0x80) {
    length = utf8proc_iterate(utf8_bytes(*text), static_cast<utf8proc_ssize_t>(text->size()),
                              &character);
  }
  const char32_t result = length < 0 ? kFirstInvalid + *utf8_bytes(*text) : character;
  text->remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  return result;
}

void append_character(char32_t character, std::string* text) {
  if (character < 0x80 || character >= kFirstInvalid) {
    text->push_back(static_cast<char>(character % kFirstInvalid));
    return;
  }
  utf8proc_uint8_t bytes[4];
  text->append(bytes,
               bytes + utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes));
}

bool is_unicode_space(char32_t character) {
  if (character < 0x80) return character == ' ' || (character >= '\t' && character <= '\r');
  const utf8proc_category_t category = category_of(character);
  return character == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

bool is_letter_or_digit(char32_t character) {
  const utf8proc_category_t category = category_of(character);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

bool is_cjk(char32_t character) {
  constexpr std::array<std::pair<char32_t, char32_t>, 11> kRanges = {{
      {0x2E80, 0x2FDF},    // radicals
      {0x3005, 0x3007},    // iteration mark, closing mark and zero
      {0x3041, 0x3096},    // hiragana
      {0x309D, 0x31FF},    // katakana, bopomofo, and hangul letters that stand alone
      {0x3400, 0x4DBF},    // Han
      {0x4E00, 0x9FFF},    // Han
      {0xAC00, 0xD7A3},    // hangul syllables
      {0xF900, 0xFAFF},    // Han, compatibility forms
      {0xFF66, 0xFFDC},    // half-width forms
      {0x1AFF0, 0x1B16F},  // historic kana
      {0x20000, 0x3FFFF},  // Han
  }};
  return character >= kRanges[0].first &&
         std::any_of(kRanges.begin(), kRanges.end(), [character](const auto& range) {
           return character >= range.first && character <= range.second;
         });
}

bool is_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 0x80; });
}

bool has_lower_case(std::string_view text) { return has_category(text, UTF8PROC_CATEGORY_LL); }
bool has_upper_case(std::string_view text) { return has_category(text, UTF8PROC_CATEGORY_LU); }

std::string lower_case(std::string_view text) {
  std::string result;
  for (char32_t before = U' '; !text.empty();) {
    const char32_t character = take_character(&text);
    std::string_view rest = text;
    const bool is_final_sigma = character == U'Σ' && is_letter_or_digit(before) &&
                                (rest.empty() || !is_letter_or_digit(take_character(&rest)));
    append_character(is_final_sigma ? U'ς' : with_case(character, utf8proc_tolower), &result);
    before = character;
  }
  return result;
}

std::string upper_case(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t character = take_character(&text);
    if (character == U'ß') result += 'S';
    append_character(character == U'ß' ? U'S' : with_case(character, utf8proc_toupper), &result);
  }
  return result;
}

std::string composed(std::string_view text) { return in_form(text, UTF8PROC_COMPOSE); }
std::string decomposed(std::string_view text) { return in_form(text, UTF8PROC_DECOMPOSE); }

std::string_view take_word(std::string_view* text) {
  take_while(text, is_unicode_space);
  return take_while(text, [](char32_t character) { return !is_unicode_space(character); });
}

std::string_view take_cjk_unit(std::string_view* word) {
  const std::string_view whole = *word;
  const std::string_view other =
      take_while(word, [](char32_t character) { return !is_cjk(character); });
  if (!other.empty() || word->empty()) return other;
  take_character(word);
  take_while(word, is_mark);
  return whole.substr(0, whole.size() - word->size());
}

}  // namespace buna
