#include "text/respeller.h"

#include <algorithm>
#include <array>
#include <utility>

#include "io/fields.h"
#include "text/prose/plain_text.h"
#include "text/prose/sentence_breaks.h"
#include "text/unicode.h"
#include "text/words/subwords.h"
#include "text/words/symbols.h"

namespace buna {
namespace {

constexpr int32_t kMostRecentFields = 1 << 18;
constexpr size_t kLongestRecentField = 64;

// Such as <SPOKEN_NOISE>, [noise] and !SIL, whose case is not the text's.
bool is_annotation(std::string_view word) { return word.find_first_of("<[{!#") == 0; }

bool has_cjk(std::string_view word) {
  while (!word.empty()) {
    if (is_cjk(take_character(&word))) return true;
  }
  return false;
}

// Such as the ideographic full stop, which stands between words with no space.
bool is_wide_punctuation(char32_t character) {
  return !is_letter_or_digit(character) && ((character >= 0x3001 && character <= 0x303F) ||
                                            (character >= 0xFF01 && character <= 0xFF65));
}

// Removes and returns a first such mark, or else all that comes before one.
std::string_view take_until_wide_punctuation(std::string_view* word) {
  const std::string_view whole = *word;
  if (!is_wide_punctuation(take_character(word))) {
    for (std::string_view rest = *word;
         !rest.empty() && !is_wide_punctuation(take_character(&rest));) {
      *word = rest;
    }
  }
  return whole.substr(0, whole.size() - word->size());
}

bool is_of_characters(const Vocabulary& vocabulary) {
  if (!find_cjk_compound(vocabulary).empty()) return false;
  for (int32_t id = 0; id < vocabulary.size(); ++id) {
    if (has_cjk(vocabulary.word(id))) return true;
  }
  return false;
}

}  // namespace

Spelling::Spelling(const Vocabulary& vocabulary)
    : vocabulary_(&vocabulary),
      grows_(false),
      characters_(false),
      prose_(vocabulary.reads_prose()) {
  reader_.emplace(vocabulary.words(), vocabulary.subwords(), WordReader::Text::kTokenized);
}

Spelling::Spelling(const Vocabulary* base, bool characters, bool prose)
    : vocabulary_(base),
      grows_(true),
      characters_(characters || (base && is_of_characters(*base))),
      prose_(prose) {
  if (base) reader_.emplace(base->words(), nullptr, WordReader::Text::kTokenized);
}

std::string Spelling::plain_form(std::string_view text) const {
  return vocabulary_ && vocabulary_->has_punctuated_pieces() ? written_form(text)
                                                             : spoken_form(text);
}

bool Spelling::has(std::string_view field) const {
  return vocabulary_ && !vocabulary_->subwords() && vocabulary_->find(field) != kNoWord;
}

bool Spelling::keeps(std::string_view field) const {
  return vocabulary_ ? has(field) : is_ascii(field);
}

bool Spelling::is_shouted(std::string_view line) const {
  const bool lost_case = prose_ || (!has_lower_case(line) && has_upper_case(line) &&
                                    trim(line).find(' ') != std::string_view::npos);
  return reader_ && !vocabulary_->subwords() && lost_case && !reader_->is_lower_case() &&
         !reader_->is_upper_case();
}

// Pieces that were made without normalisation may hold a no-break space.
bool Spelling::pieces_have_space_of(std::string_view field) const {
  if (std::string_view rest = field; take_word(&rest) == field) return false;
  const std::vector<int32_t> rows = vocabulary_->subwords()->spell(field);
  return std::any_of(rows.begin(), rows.end(), [&](int32_t row) {
    std::string_view piece = vocabulary_->word(row);
    return take_word(&piece) != vocabulary_->word(row);
  });
}

void Spelling::add(std::string word, bool shouted, std::vector<std::string>* words) const {
  if (!has(word) && !is_annotation(word)) {
    if (shouted) {
      std::string_view rest = word;
      take_character(&rest);
      const std::array<std::string, 3> cases{
          lower_case(word),
          upper_case(word.substr(0, word.size() - rest.size())) + lower_case(rest),
          upper_case(word)};
      const auto* known =
          std::find_if(cases.begin(), cases.end(), [&](const auto& one) { return has(one); });
      word = known == cases.end() ? cases[0] : *known;
    } else if (reader_ && reader_->is_lower_case()) {
      word = lower_case(word);
    } else if (reader_ && reader_->is_upper_case()) {
      word = upper_case(word);
    }
  }
  words->push_back(has(word) ? std::move(word) : composed(word));
}

void Spelling::read(std::string_view field, bool shouted, std::vector<std::string>* words) const {
  words->clear();
  if (const Subwords* subwords = vocabulary_ ? vocabulary_->subwords() : nullptr) {
    if (pieces_have_space_of(field)) return void(words->emplace_back(field));
    reader_->read(field, words);
    const auto is_dropped = [&](const std::string& word) { return subwords->spell(word).empty(); };
    words->erase(std::remove_if(words->begin(), words->end(), is_dropped), words->end());
    return;
  }
  std::vector<std::string> parts;
  if (reader_) {
    reader_->read(field, &parts);
  } else {
    for (std::string_view part; !(part = take_word(&field)).empty();) parts.emplace_back(part);
  }
  for (std::string& part : parts) {
    if (has(part) || (grows_ && !characters_)) {
      add(std::move(part), shouted, words);
      continue;
    }
    const std::string syllables = composed(part);
    for (std::string_view rest = syllables; !rest.empty();) {
      std::string_view unit = characters_ ? take_cjk_unit(&rest) : std::exchange(rest, {});
      while (!unit.empty()) add(std::string(take_until_wide_punctuation(&unit)), shouted, words);
    }
  }
}

// Valid until the next call.
std::string_view Respeller::words_of(std::string_view field, bool shouted) {
  if (spelling_.keeps(field)) return field;
  if (const int32_t id = shouted ? kNoWord : recent_fields_.find(field); id != kNoWord) {
    return recent_words_[id];
  }
  spelling_.read(field, shouted, &words_);
  joined_.clear();
  for (const std::string& word : words_) joined_.append(joined_.empty() ? "" : " ").append(word);
  if (shouted || field.size() > kLongestRecentField) return joined_;
  if (recent_fields_.size() == kMostRecentFields) {
    recent_fields_ = {};
    recent_words_.clear();
  }
  recent_fields_.add(field);
  return recent_words_.emplace_back(joined_);
}

std::string_view Respeller::plain_sentences(std::string_view line) {
  plain_.clear();
  for (std::string_view sentence; !(sentence = take_sentence(&line)).empty();) {
    const std::string words = spelling_.plain_form(sentence);
    if (!words.empty()) plain_.append(plain_.empty() ? "" : " </s> ").append(words);
  }
  return plain_;
}

std::string_view Respeller::respell(std::string_view line) {
  if (spelling_.reads_prose()) line = plain_sentences(line);
  std::string_view rest = line, field;
  while (!(field = take_field(&rest)).empty() && spelling_.keeps(field)) continue;
  if (field.empty()) return as_given_ = line;

  const bool shouted = spelling_.is_shouted(line);
  given_ = respelt_ = line.substr(0, field.data() - line.data());
  for (; !field.empty(); field = take_field(&rest)) {
    const std::string_view words = words_of(field, shouted);
    const bool is_one_word = !words.empty() && words.find(' ') == std::string_view::npos &&
                             symbol_of(words) == Symbol::kNone;
    respelt_.append(words).push_back(' ');
    given_.append(is_one_word ? field : words).push_back(' ');
  }
  as_given_ = given_;
  return respelt_;
}

std::string_view find_cjk_compound(const Vocabulary& vocabulary) {
  for (int32_t id = 0; id < vocabulary.size(); ++id) {
    const std::string_view word = vocabulary.word(id);
    if (std::string_view rest = word; !is_annotation(word) && take_cjk_unit(&rest) != word) {
      return word;
    }
  }
  return {};
}

std::string_view without_sphinx_id(std::string_view line) {
  line = trim(line);
  if (!ends_with(line, ")")) return line;
  const std::string_view before = trim(line.substr(0, line.rfind('(')));
  return ends_with(before, "</s>") || ends_with(before, "</S>") ? before : line;
}

}  // namespace buna
