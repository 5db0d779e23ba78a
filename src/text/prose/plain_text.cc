#include "text/prose/plain_text.h"

#include <algorithm>
#include <array>

#include "io/fields.h"
#include "text/english_numbers.h"
#include "text/sentence_case.h"
#include "text/unicode.h"
#include "text/words/symbols.h"

namespace buna {
namespace {

bool is_among(char32_t character, std::u32string_view set) {
  return set.find(character) != std::u32string_view::npos;
}

// Undoes what a typesetter does. Joiners, such as Persian's, belong to the spelling and stay.
std::string with_typewriter_marks(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  constexpr std::array<const char*, 5> kLigatures = {"ff", "fi", "fl", "ffi", "ffl"};
  constexpr char32_t kFirstLigature = 0xFB00;
  std::string plain;
  while (!text.empty()) {
    const char32_t character = take_character(&text);
    if (is_among(character, U"‘’ʼ")) {
      plain += '\'';
    } else if (is_among(character, U"“”„«»‹›")) {
      plain += '"';
    } else if (is_among(character, U"‐‑–−")) {
      plain += '-';
    } else if (is_among(character, U"—―")) {
      plain += "--";
    } else if (character == U'…') {
      plain += "...";
    } else if (character - kFirstLigature < kLigatures.size()) {
      plain += kLigatures[character - kFirstLigature];
    } else if (!is_among(character, U"\u00AD\u200B\u2060\uFEFF")) {
      append_character(is_unicode_space(character) ? U' ' : character, &plain);
    }
  }
  return composed(plain);
}

bool is_reserved(std::string_view field) {
  return symbol_of(field) != Symbol::kNone || is_other_unknown(field);
}

// Leaves only the text of [text](target) and of <b>text</b>.
std::string without_markup(std::string text) {
  constexpr size_t kFarthest = 256;  // keeps the time linear
  for (size_t at = 0; (at = text.find_first_of("]<", at)) != text.npos; ++at) {
    const std::string_view ahead = std::string_view(text).substr(at, kFarthest);
    if (starts_with(ahead, "](")) {
      const size_t end = ahead.find_first_of(") "), from = at - std::min(at, kFarthest);
      const size_t open = std::string_view(text).substr(from, at - from).rfind('[');
      if (end == ahead.npos || ahead[end] != ')' || open == ahead.npos) continue;
      text[from + open] = '"';
      text.replace(at, end + 1, end + 1, '"');
    } else if (const size_t end = ahead.find_first_not_of("/abcdefghijklmnopqrstuvwxyz", 1);
               ahead[0] == '<' && end != ahead.npos && ahead[end] == '>' &&
               !is_reserved(ahead.substr(0, end + 1))) {
      text.replace(at, end + 1, end + 1, '"');  // both forms drop quotes
    }
  }
  return text;
}

void begin_word(std::string* words) {
  if (!words->empty() && words->back() != ' ') words->push_back(' ');
}

bool begins_with_letter(std::string_view text) {
  if (text.empty()) return false;
  const char32_t first = take_character(&text);
  return is_letter_or_digit(first) || is_among(first, U"\u200C\u200D");
}

void add_spoken(std::string_view field, std::string* words) {
  const std::string lowered = lower_case(field);
  for (std::string_view rest = lowered; !rest.empty();) {
    const bool is_letter = begins_with_letter(rest);
    const bool is_in_word = !words->empty() && words->back() != ' ';
    const char32_t character = take_character(&rest);
    if (is_letter || (character == '\'' && is_in_word && begins_with_letter(rest))) {
      append_character(character, words);
      continue;
    }
    begin_word(words);
    if (character == '&') words->append("and ");
  }
}

void add_mark(char mark, std::string* words) {
  while (ends_with(*words, " ")) words->pop_back();
  if (!words->empty() && !is_among(words->back(), U",.?!>]")) words->push_back(mark);
}

// A mark between letters, as in U.S, 10:05 and and/or, is part of its word.
void add_written(std::string_view field, std::string* words) {
  const bool is_dash = field.find_first_not_of('-') == std::string_view::npos;
  for (bool follows_letter = false; !field.empty();) {
    const bool is_letter = begins_with_letter(field);
    const char32_t character = take_character(&field);
    const bool leads_to_letter = begins_with_letter(field);
    if (character == '-' && (is_dash || starts_with(field, "-"))) {
      field.remove_prefix(std::min(field.find_first_not_of('-'), field.size()));
      add_mark(',', words);
      begin_word(words);
    } else if (is_among(character, U"\"()[]{}<>*_`#|•") ||
               (character == '\'' && !(follows_letter && leads_to_letter))) {
      if (follows_letter && leads_to_letter) begin_word(words);
    } else if (is_among(character, U",.?!;:") && !leads_to_letter) {
      add_mark(is_among(character, U";:") ? ',' : static_cast<char>(character), words);
    } else {
      append_character(character, words);
    }
    follows_letter = is_letter;
  }
}

std::string rewritten(std::string_view text, void (*add)(std::string_view, std::string*)) {
  std::string words;
  for (std::string_view field; !(field = take_field(&text)).empty();) {
    begin_word(&words);
    if (is_reserved(field)) {
      words += field;
    } else if (!is_bracketed_tag(field)) {
      add(field, &words);
    }
  }
  if (ends_with(words, " ")) words.pop_back();
  return words;
}

}  // namespace

std::string spoken_form(std::string_view text) {
  return rewritten(spell_english_numbers(without_markup(with_typewriter_marks(text))), add_spoken);
}

std::string written_form(std::string_view text) {
  return rewritten(without_markup(with_typewriter_marks(text)), add_written);
}

}  // namespace buna
