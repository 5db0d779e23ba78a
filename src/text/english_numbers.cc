#include "text/english_numbers.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "io/fields.h"
#include "text/unicode.h"

namespace buna {
namespace {

constexpr std::array<const char*, 20> kSmallNumbers = {
    "zero",     "one",     "two",     "three",     "four",     "five",    "six",
    "seven",    "eight",   "nine",    "ten",       "eleven",   "twelve",  "thirteen",
    "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"};
constexpr std::array<const char*, 10> kTens = {"",      "",      "twenty",  "thirty", "forty",
                                               "fifty", "sixty", "seventy", "eighty", "ninety"};
constexpr std::array<std::pair<int64_t, std::string_view>, 5> kPowers = {
    {{1000000000000, "trillion"},
     {1000000000, "billion"},
     {1000000, "million"},
     {1000, "thousand"},
     {100, "hundred"}}};
// As in $1.5B. Without a currency they could be anything.
constexpr std::array<std::pair<const char*, const char*>, 6> kShortScales = {{{"k", " thousand"},
                                                                              {"m", " million"},
                                                                              {"mm", " million"},
                                                                              {"b", " billion"},
                                                                              {"bn", " billion"},
                                                                              {"tn", " trillion"}}};
constexpr size_t kMostDigits = 15;

struct Currency {
  std::string_view sign, unit, hundredth, hundredths;
};
constexpr std::array<Currency, 3> kCurrencies = {{{"$", "dollar", "cent", "cents"},
                                                  {"€", "euro", "cent", "cents"},
                                                  {"£", "pound", "penny", "pence"}}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool starts_with_letter_or_digit(std::string_view text) {
  return !text.empty() && is_letter_or_digit(take_character(&text));
}

std::string_view take_digits(std::string_view* text) {
  const std::string_view digits =
      text->substr(0, std::find_if_not(text->begin(), text->end(), is_digit) - text->begin());
  text->remove_prefix(digits.size());
  return digits;
}

// Takes `mark` and the digits after it, if there are `count` of them; 0 stands for any number.
std::string_view take_digits_after(char mark, size_t count, std::string_view* text) {
  if (text->empty() || text->front() != mark) return {};
  std::string_view rest = text->substr(1);
  const std::string_view digits = take_digits(&rest);
  if (digits.empty() || (count > 0 && digits.size() != count)) return {};
  *text = rest;
  return digits;
}

// Takes `ending`, in either case, if it ends a word.
bool take_ending(std::string_view ending, std::string_view* text) {
  if (lower_case(text->substr(0, ending.size())) != ending ||
      starts_with_letter_or_digit(text->substr(ending.size()))) {
    return false;
  }
  text->remove_prefix(ending.size());
  return true;
}

std::string cardinal(int64_t number) {
  for (const auto& [power, name] : kPowers) {
    if (number < power) continue;
    const std::string head = cardinal(number / power).append(" ").append(name);
    return number % power == 0 ? head : head + " " + cardinal(number % power);
  }
  if (number < 20) return kSmallNumbers[number];
  return kTens[number / 10] + (number % 10 == 0 ? "" : " " + cardinal(number % 10));
}

std::string one_by_one(std::string_view digits) {
  std::string words;
  for (const char digit : digits) words.append(" ").append(kSmallNumbers[digit - '0']);
  return words.substr(1);
}

int64_t value_of(std::string_view digits) { return parse_number<int64_t>(digits).value_or(0); }

std::string whole_number(std::string_view digits) {
  const bool is_code = digits.size() > kMostDigits || digits[0] == '0';
  return is_code ? one_by_one(digits) : cardinal(value_of(digits));
}

// The second half of a year or a time of day.
std::string pair_of_digits(int64_t number, const char* if_zero) {
  if (number == 0) return if_zero;
  return (number < 10 ? " oh " : " ") + cardinal(number);
}

std::string ordinal(std::string words) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kIrregular = {
      {{"one", "first"},
       {"two", "second"},
       {"three", "third"},
       {"ve", "fth"},
       {"eight", "eighth"},
       {"nine", "ninth"},
       {"y", "ieth"}}};
  for (const auto& [ending, changed] : kIrregular) {
    if (!ends_with(words, ending)) continue;
    return words.replace(words.size() - ending.size(), ending.size(), changed);
  }
  return words + "th";
}

std::string plural(std::string words) {
  if (words.back() == 'y') return words.replace(words.size() - 1, 1, "ies");
  return words + (words.back() == 'x' ? "es" : "s");
}

std::string decimal(std::string_view digits, std::string_view fraction) {
  if (digits.empty()) return "point " + one_by_one(fraction);
  return whole_number(digits) + (fraction.empty() ? "" : " point " + one_by_one(fraction));
}

std::string take_money(const Currency& currency, std::string_view digits, std::string_view fraction,
                       std::string_view* text) {
  const std::string unit = " " + std::string(currency.unit);
  for (const auto& power : kPowers) {
    std::string scale = " " + std::string(power.second);
    if (take_ending(scale, text)) return decimal(digits, fraction) + scale.append(unit) + "s";
  }
  for (const auto& [letters, scale] : kShortScales) {
    if (take_ending(letters, text)) return decimal(digits, fraction) + scale + unit + "s";
  }
  if (fraction.size() != 2) {
    return decimal(digits, fraction) + unit + (digits == "1" && fraction.empty() ? "" : "s");
  }
  const int64_t change = value_of(fraction);
  if (digits.empty()) digits = "0";
  std::string whole = whole_number(digits) + unit + (digits == "1" ? "" : "s");
  if (change == 0) return whole;
  return (digits == "0" ? "" : whole + " ") + cardinal(change) + " " +
         std::string(change == 1 ? currency.hundredth : currency.hundredths);
}

// `text` starts with a digit, or with a point and a digit.
std::string take_number(const Currency* currency, std::string_view* text) {
  std::string digits(take_digits(text));
  const size_t ungrouped = digits.size();
  for (std::string_view group;
       ungrouped <= 3 && !(group = take_digits_after(',', 3, text)).empty();)
    digits += group;
  const std::string_view fraction = take_digits_after('.', 0, text);
  if (currency) return take_money(*currency, digits, fraction, text);
  if (take_ending("%", text) || take_ending(" %", text)) {
    return decimal(digits, fraction) + " percent";
  }
  if (take_ending("x", text)) return decimal(digits, fraction) + " x";
  if (!fraction.empty()) return decimal(digits, fraction);
  for (const char* ending : {"st", "nd", "rd", "th"}) {
    if (take_ending(ending, text)) return ordinal(whole_number(digits));
  }
  const int64_t number = value_of(digits);
  if (digits.size() <= 2) {
    const std::string_view minutes = take_digits_after(':', 2, text);
    if (!minutes.empty()) return cardinal(number) + pair_of_digits(value_of(minutes), " o'clock");
  }
  const bool is_year = ungrouped == 4 && number >= 1100 && number < 2100 && number / 10 != 200;
  const std::string words = is_year
                                ? cardinal(number / 100) + pair_of_digits(number % 100, " hundred")
                                : whole_number(digits);
  return take_ending("s", text) ? plural(words) : words;
}

}  // namespace

std::string spell_english_numbers(std::string_view text) {
  if (std::none_of(text.begin(), text.end(), is_digit)) return std::string(text);
  std::string result;
  for (bool within_word = false; !text.empty();) {
    std::string_view rest = text;
    const Currency* currency = nullptr;
    for (const Currency& one : kCurrencies) {
      if (starts_with(text, one.sign)) currency = &one;
    }
    if (currency) rest.remove_prefix(currency->sign.size());
    const bool is_bare_fraction = rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]) &&
                                  (currency || result.empty() || is_space(result.back()));
    if (!within_word && !rest.empty() && (is_digit(rest[0]) || is_bare_fraction)) {
      const std::string words = take_number(currency, &rest);
      within_word = starts_with_letter_or_digit(rest);
      result += within_word ? text.substr(0, text.size() - rest.size()) : words;
      text = rest;
      continue;
    }
    const char32_t character = take_character(&text);
    within_word = is_letter_or_digit(character);
    append_character(character, &result);
  }
  return result;
}

}  // namespace buna
