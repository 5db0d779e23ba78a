#include "text/word_reader.h"

#include <algorithm>

#include "io/fields.h"
#include "text/unicode.h"
#include "text/words/subwords.h"
#include "text/words/symbols.h"

namespace buna {
namespace {

// A vocabulary in one case may still have this share of words in the other, such as `!SIL`.
constexpr double kStrayShare = 0.02;
constexpr std::string_view kPieceMark = "▁", kCurlyApostrophe = "’";

// Such as <unk>, [noise], <0x0A>, ++UH++, !SIL and #0.
bool is_tag(std::string_view word) {
  constexpr std::string_view kOpening = "<[{+", kClosing = ">]}+";
  if (word.size() < 2) return false;
  const size_t bracket = kOpening.find(word.front());
  if (bracket != std::string_view::npos) return word.back() == kClosing[bracket];
  return (word[0] == '!' || word[0] == '#') && is_letter_or_digit(word[1]);
}

std::string capitalized(std::string_view word) {
  std::string_view rest = word;
  take_character(&rest);
  return upper_case(word.substr(0, word.size() - rest.size())) + lower_case(rest);
}

std::string with_straight_apostrophes(std::string_view word) {
  std::string result;
  for (size_t at = 0; (at = word.find(kCurlyApostrophe)) != std::string_view::npos;) {
    result.append(word.substr(0, at)).push_back('\'');
    word.remove_prefix(at + kCurlyApostrophe.size());
  }
  return result.append(word);
}

// Joiners, such as Persian's zero-width non-joiner, belong to the spelling.
bool is_within_word(char32_t character) {
  return is_letter_or_digit(character) || character == 0x200C || character == 0x200D;
}

// Runs of punctuation and of letters by turns, with punctuation, perhaps empty, first and last. An
// apostrophe between letters is one of them.
std::vector<std::string_view> runs_of(std::string_view word) {
  std::vector<std::string_view> runs{word.substr(0, 0)};
  while (!word.empty()) {
    const std::string_view before = word;
    const char32_t character = take_character(&word);
    const bool in_letters = runs.size() % 2 == 0;
    std::string_view ahead = word;
    const bool is_letter =
        is_within_word(character) || (character == '\'' && in_letters && !ahead.empty() &&
                                      is_within_word(take_character(&ahead)));
    if (is_letter != in_letters) runs.push_back(before.substr(0, 0));
    runs.back() = {runs.back().data(), runs.back().size() + before.size() - word.size()};
  }
  if (runs.size() % 2 == 0) runs.push_back(word);
  return runs;
}

}  // namespace

const WordReader::Habits& WordReader::habits() const {
  std::call_once(surveyed_, [this] {
    int64_t lower = 0, upper = 0, characters = 0, compounds = 0;
    for (int32_t id = 0; id < words_.size(); ++id) {
      std::string_view word = words_[id];
      if (is_tag(word)) continue;
      lower += has_lower_case(word);
      upper += has_upper_case(word);
      if (starts_with(word, kPieceMark)) word.remove_prefix(kPieceMark.size());
      if (is_ascii(word)) continue;
      std::string_view first = take_cjk_unit(&word);
      characters += word.empty() && is_cjk(take_character(&first));
      compounds += !word.empty();
    }
    const auto is_stray = [](int64_t few, int64_t many) {
      return many > 0 && static_cast<double>(few) <= kStrayShare * static_cast<double>(many);
    };
    habits_ = {is_stray(upper, lower), is_stray(lower, upper),
               !subwords_ && characters > 0 && compounds == 0,
               words_.find(",") != kNoWord && words_.find(".") != kNoWord};
  });
  return habits_;
}

bool WordReader::knows(std::string_view word) const {
  if (!subwords_) return words_.find(word) != kNoWord;
  // Pieces may spell anything, byte by byte, though the model has never met it.
  if (symbol_of(word) != Symbol::kNone) return true;
  if (in_usual_case(word) != word) return false;
  if (kind_ == Text::kTranscript && !habits().punctuation) {
    const std::vector<std::string_view> runs = runs_of(word);
    if (runs.size() != 3 || runs[1] != word) return false;
  }
  const std::vector<int32_t> rows = subwords_->spell(word);
  return std::find(rows.begin(), rows.end(), static_cast<int32_t>(Symbol::kUnknown)) == rows.end();
}

std::string WordReader::in_usual_case(std::string_view word) const {
  if (is_lower_case()) return lower_case(word);
  return is_upper_case() ? upper_case(word) : std::string(word);
}

bool WordReader::add_if_known(std::string_view word, std::vector<std::string>* words) const {
  const auto add = [&](const std::string& spelling) {
    if (knows(spelling)) {
      words->push_back(spelling);
      return true;
    }
    if (is_ascii(spelling)) return false;
    for (const std::string& form : {composed(spelling), decomposed(spelling)}) {
      if (!knows(form)) continue;
      words->push_back(form);
      return true;
    }
    return false;
  };
  if (add(std::string(word)) || add(in_usual_case(word))) return true;
  return kind_ == Text::kTranscript &&
         (add(lower_case(word)) || add(capitalized(word)) || add(upper_case(word)));
}

void WordReader::add_marks(std::string_view marks, std::vector<std::string>* words) const {
  while (habits().punctuation && !marks.empty()) {
    std::string mark;
    append_character(take_character(&marks), &mark);
    if (knows(mark)) words->push_back(std::move(mark));
  }
}

void WordReader::read_punctuated(std::string_view word, std::vector<std::string>* words) const {
  const std::vector<std::string_view> runs = runs_of(word);
  const std::string_view opening = runs.front();
  add_marks(opening, words);
  if (runs.size() == 1) return;
  const std::string_view closing = runs.back();
  // As in 'tis, boys' and well-known.
  const size_t first = opening.size(), end = word.size() - closing.size();
  const size_t wide_first = first - ends_with(opening, "'");
  const size_t wide_end = end + starts_with(closing, "'");
  if (!add_if_known(word.substr(wide_first, wide_end - wide_first), words) &&
      !add_if_known(word.substr(first, end - first), words)) {
    for (size_t i = 1; i < runs.size(); i += 2) {
      if (i > 1) add_marks(runs[i - 1], words);
      if (!add_if_known(runs[i], words)) words->push_back(composed(in_usual_case(runs[i])));
    }
  }
  add_marks(closing, words);
}

void WordReader::read_word(std::string_view word, std::vector<std::string>* words) const {
  if (add_if_known(word, words)) return;
  if (kind_ == Text::kTokenized || is_tag(word)) {
    words->emplace_back(word);
    return;
  }
  const std::string straight = with_straight_apostrophes(word);
  if (straight == word || !add_if_known(straight, words)) read_punctuated(straight, words);
}

void WordReader::read(std::string_view text, std::vector<std::string>* words) const {
  // Capitals throughout say nothing of case, and a cased vocabulary has THE only from headings.
  std::string lowered;
  if (kind_ == Text::kTranscript && !has_lower_case(text) && !is_upper_case() &&
      trim(text).find(' ') != std::string_view::npos) {
    text = lowered = lower_case(text);
  }
  for (std::string_view field; !(field = take_field(&text)).empty();) {
    if (!subwords_ && knows(field)) {
      words->emplace_back(field);
      continue;
    }
    for (std::string_view word; !(word = take_word(&field)).empty();) {
      if (is_ascii(word) || !habits().single_characters) {
        read_word(word, words);
        continue;
      }
      const std::string syllables = composed(word);
      for (std::string_view rest = syllables; !rest.empty();) {
        read_word(take_cjk_unit(&rest), words);
      }
    }
  }
}

}  // namespace buna
