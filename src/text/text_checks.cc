#include "text/text_checks.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "io/fields.h"
#include "text/unicode.h"

namespace buna {
namespace {

constexpr int64_t kLinesToJudge = 10'000;
constexpr std::string_view kDigits = "0123456789";

bool could_be_id(std::string_view field) {
  return field.find_first_of("0123456789_-") != std::string_view::npos;
}

// In Chinese characters. It is 0 in the scripts that have spaces.
double length_of_character(char32_t character) {
  constexpr double kHangul = 0.5, kLetter = 0.3;
  if (character >= 0xAC00 && character <= 0xD7A3) return kHangul;
  const bool thai_or_lao = character >= 0xE00 && character <= 0xEFF;
  const bool burmese = character >= 0x1000 && character <= 0x109F;
  const bool khmer = character >= 0x1780 && character <= 0x17FF;
  if (thai_or_lao || burmese || khmer) return kLetter;
  return is_cjk(character) ? 1 : 0;
}

}  // namespace

void UtteranceIdCheck::Suspects::add(std::string_view field) {
  if (example.empty()) example = field;
  plain += field.find_first_of(kDigits) != std::string_view::npos &&
           field.find_first_not_of("0123456789.,:") != std::string_view::npos;
  if (recent.size() == kLinesToJudge) recent = {};
  const int32_t before = recent.size();
  different += recent.add(field) == before;
}

// A few lines may well start with numbers. Ids repeat if a text was joined to itself.
bool UtteranceIdCheck::Suspects::are_ids(int64_t lines) const {
  constexpr int64_t kMany = 10;
  if (2 * different > lines) return different >= (2 * plain > lines ? 2 : kMany);
  return different >= kMany && plain == lines;
}

UtteranceIdCheck::UtteranceIdCheck(const Spelling& spelling, std::string name)
    : spelling_(spelling), name_(std::move(name)) {}

void UtteranceIdCheck::add(std::string_view line) {
  if (lines_ == 0 && starts_with(trim(line), "{\"") && ends_with(trim(line), "}")) {
    fail("{} is JSON, not text with a sentence a line", name_);
  }
  const std::string_view first = take_word(&line);
  line = trim(line);
  if (line.empty()) return;
  const std::string_view last = line.substr(line.find_last_of(" \t") + 1);
  const bool is_bracketed = starts_with(last, "(") && ends_with(last, ")");
  const size_t tab = line.find('\t');
  const bool is_column = tab != line.npos && tab + 1 + last.size() == line.size() &&
                         line.find(' ') < tab && could_be_id(last) && !could_be_id(first);
  if ((is_bracketed || is_column) && !spelling_.has(last)) last_.add(last);
  // In a text of codes or numbers, the first is no more an id than the last.
  if (could_be_id(first) && !could_be_id(last) && !spelling_.has(first)) first_.add(first);
  if (++lines_ % kLinesToJudge == 0) judge();
}

void UtteranceIdCheck::judge() const {
  if (first_.are_ids(lines_)) {
    fail(
        "{}: its lines start with utterance ids, such as {}. Remove them (cut -d' ' -f2-) or, if "
        "they are words, start each line with <s>",
        name_, in_quotes(first_.example));
  }
  if (last_.are_ids(lines_)) {
    fail(
        "{}: its lines end with utterance ids, such as {}. Remove them (awk '{{NF--}} 1') or, if "
        "they are words, end each line with </s>",
        name_, in_quotes(last_.example));
  }
}

std::string utterance_id_advice(std::string_view first_word) {
  return fmt::format("if lines start with utterance ids, such as {}, remove them: cut -d' ' -f2-",
                     in_quotes(first_word));
}

UnspacedTextCheck::UnspacedTextCheck(std::string name) : name_(std::move(name)) {}

void UnspacedTextCheck::add(std::string_view sentence) {
  if (sentences_ == kLinesToJudge) return;
  for (std::string_view word; !(word = take_field(&sentence)).empty(); ++words_) {
    double length = 0;
    for (std::string_view rest = word; !rest.empty();) {
      length += length_of_character(take_character(&rest));
    }
    if (length == 0) continue;
    ++words_in_script_;
    length_ += length;
    if (word.size() > example_.size()) example_ = word;
  }
  if (++sentences_ == kLinesToJudge) judge();
}

// Words have one or two characters on average. Sentences of a single word are suspect sooner.
void UnspacedTextCheck::judge() const {
  const double longest_mean = 2 * words_ < 3 * sentences_ ? 2.5 : 4;
  if (length_ <= static_cast<double>(words_) ||
      length_ <= longest_mean * static_cast<double>(words_in_script_)) {
    return;
  }
  fail(
      "{} has no spaces between its words, so that {} would be one word. Split it into words, or "
      "use --subwords or, for Chinese, Japanese and Korean, --characters",
      name_, in_quotes(example_));
}

void ProseCheck::add(std::string_view line) {
  constexpr int64_t kEnoughWords = 100'000;
  for (std::string_view word; words_ < kEnoughWords && !(word = take_field(&line)).empty();) {
    ++words_;
    // Lexicons have such words as `mr.` and `u.s.`, and so a full stop shows little.
    const bool has_mark = word.find_last_of(",;?!") + 1 == word.size() ||
                          (word.size() > 5 && word.find('.') + 1 == word.size());
    if (has_mark && has_lower_case(word) && punctuated_++ == 0) example_ = word;
  }
}

void ProseCheck::suggest_flag(std::string_view name) const {
  constexpr int64_t kMostWordsToAMark = 40;
  if (punctuated_ * kMostWordsToAMark <= words_) return;
  BUNA_WARN(
      "{} has words with punctuation, such as {}, and is taken as it is. If it is ordinary prose, "
      "give --prose",
      name, in_quotes(example_));
}

}  // namespace buna
