#include "text/sentence_case.h"

#include "io/fields.h"
#include "text/unicode.h"

namespace buna {
namespace {

char32_t last_character(std::string_view word) {
  char32_t last = 0;
  while (!word.empty()) last = take_character(&word);
  return last;
}

// An apostrophe belongs to its word, and a hyphen marks one that was broken off.
bool ends_in_punctuation(std::string_view word) {
  const char32_t last = last_character(word);
  return !is_letter_or_digit(last) && last != '\'' && last != U'’' && last != '-' &&
         !is_bracketed_tag(word);
}

bool is_unspaced(char32_t character) {
  const bool is_hangul = character >= 0xAC00 && character <= 0xD7A3;
  return is_cjk(character) && !is_hangul;
}

}  // namespace

bool is_bracketed_tag(std::string_view word) {
  return word.size() > 2 && ((word.front() == '<' && word.back() == '>') ||
                             (word.front() == '[' && word.back() == ']'));
}

bool is_bare_transcript(const std::vector<std::string>& words) {
  bool lower = false, upper = false;
  for (const std::string& word : words) {
    if (is_bracketed_tag(word)) continue;
    if (ends_in_punctuation(word)) return false;
    lower |= has_lower_case(word);
    upper |= has_upper_case(word);
  }
  return lower != upper;
}

std::string in_running_case(std::string_view word) {
  std::string spelt = has_lower_case(word) ? std::string(word) : lower_case(word);
  if (spelt == "i" || starts_with(spelt, "i'") || starts_with(spelt, "i’")) spelt[0] = 'I';
  return spelt;
}

std::string with_first_capital(std::string_view word) {
  std::string_view rest = word;
  if (!rest.empty()) take_character(&rest);
  return upper_case(word.substr(0, word.size() - rest.size())).append(rest);
}

bool takes_full_stop(std::string_view word) {
  return !ends_in_punctuation(word) && !ends_unspaced(word);
}

bool begins_unspaced(std::string_view word) {
  return !word.empty() && is_unspaced(take_character(&word));
}

bool ends_unspaced(std::string_view word) { return is_unspaced(last_character(word)); }

void mark_as_sentence(std::vector<std::string>* words) {
  if (words->empty()) return;
  words->front() = with_first_capital(words->front());
  if (takes_full_stop(words->back())) words->back() += '.';
}

void spell_as_sentence(std::vector<std::string>* words) {
  for (std::string& word : *words) word = in_running_case(word);
  mark_as_sentence(words);
}

}  // namespace buna
