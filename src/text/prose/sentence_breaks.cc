#include "text/prose/sentence_breaks.h"

#include <algorithm>
#include <string>

#include "io/fields.h"
#include "text/unicode.h"

namespace buna {
namespace {

// These lead to a name or an example.
constexpr std::string_view kTitles =
    " mr mrs ms messrs dr prof rev hon gen col lt sgt capt sen rep gov mt vs cf e.g i.e ";
// These do so if a number follows.
constexpr std::string_view kLabels = " no nos fig figs vol p pp ch sec art ";
// These may stand at the end too.
constexpr std::string_view kAbbreviations =
    " inc corp co ltd bros dept etc jr sr st ave blvd approx est al jan feb apr aug sep sept oct "
    "nov dec ";
// After one of those, only such a word shows that a sentence begins.
constexpr std::string_view kOpeners =
    " a after all an and as at but for he how however i i'm if in it it's my now our please she so "
    "thank that the their then there these they this we we're we've what when while with you ";

constexpr std::u32string_view kStops = U".?!…؟।", kWideStops = U"。？！";
constexpr std::u32string_view kClosers = U"\"')]*_’”»」』）";

bool has_character(std::u32string_view set, char32_t character) {
  return set.find(character) != std::u32string_view::npos;
}

bool is_listed(std::string_view list, std::string_view word) {
  return list.find(" " + lower_case(word) + " ") != std::string_view::npos;
}

// From its first letter or digit to its last.
std::string_view core_of(std::string_view word) {
  const char *begin = nullptr, *end = nullptr;
  while (!word.empty()) {
    const char* const place = word.data();
    if (!is_letter_or_digit(take_character(&word))) continue;
    if (!begin) begin = place;
    end = word.data();
  }
  return {begin, static_cast<size_t>(end - begin)};
}

std::string_view first_character(std::string_view word) {
  std::string_view rest = word;
  if (!rest.empty()) take_character(&rest);
  return word.substr(0, word.size() - rest.size());
}

// As J, U.S and p.m.
bool is_initials(std::string_view core) {
  const size_t dot = core.rfind('.');
  const std::string_view last = core.substr(dot + 1);
  return first_character(last) == last &&
         (has_upper_case(last) || (dot != std::string_view::npos && has_lower_case(last)));
}

// As take_word(), but a word also ends at the stop of a script that has no spaces.
std::string_view take_stretch(std::string_view* text) {
  const char* begin = text->data();
  bool stopped = false;
  for (std::string_view rest = *text; !rest.empty(); *text = rest) {
    const char32_t character = take_character(&rest);
    const bool is_stop = has_character(kWideStops, character);
    if (is_unicode_space(character)) {
      if (begin != text->data()) break;
      begin = rest.data();
    } else if (stopped && !is_stop && !has_character(kClosers, character)) {
      break;
    }
    stopped |= is_stop;
  }
  return {begin, static_cast<size_t>(text->data() - begin)};
}

}  // namespace

bool ends_sentence(std::string_view word, std::string_view next) {
  char32_t last = 0;
  for (std::string_view rest = word; !rest.empty();) {
    const char32_t character = take_character(&rest);
    if (!has_character(kClosers, character)) last = character;
  }
  if (!has_character(kStops, last)) return has_character(kWideStops, last);
  const std::string_view core = core_of(word), following = core_of(next);
  const std::string_view start = first_character(following);
  const bool goes_on = has_lower_case(start) && !has_upper_case(following);
  // Text in lower case has sentences too. But `"Why?" he asked` and `well... no` go on.
  if (goes_on && (!has_character(kStops, word.back()) || ends_with(word, ".."))) return false;
  if (last != '.') return true;
  if (is_listed(kTitles, core)) return false;
  if (is_listed(kLabels, core) && start >= "0" && start <= "9") return false;
  if (!is_listed(kAbbreviations, core) && (core.empty() || !is_initials(core))) return true;
  return has_upper_case(start) && is_listed(kOpeners, following) && !ends_with(next, ".");
}

std::string_view take_sentence(std::string_view* paragraph) {
  std::string_view rest = *paragraph, word = take_stretch(&rest);
  const char* const begin = word.data();
  const char* end = begin;
  while (!word.empty()) {
    end = rest.data();
    const std::string_view next = take_stretch(&rest);
    if (ends_sentence(word, next)) break;
    word = next;
  }
  paragraph->remove_prefix(end - paragraph->data());
  return {begin, static_cast<size_t>(end - begin)};
}

}  // namespace buna
