#include "text/text_encoder.h"

#include <algorithm>

#include "base/log.h"
#include "text/unicode.h"
#include "text/words/symbols.h"

namespace buna {
namespace {

constexpr int64_t kCaseSample = 1000;

bool is_most(int64_t part, int64_t whole) { return 2 * part > whole; }

}  // namespace

TextEncoder::TextEncoder(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {
  if (vocabulary.subwords()) speller_.emplace(*vocabulary.subwords());
}

// As Vocabulary::spell(), but faster, and with kNoWord if there is no unknown word. In a text that
// is read `verbatim`, every field is a word and <unk> is an unknown one, whatever the pieces.
bool TextEncoder::spell(std::string_view word, bool verbatim, std::vector<int32_t>* ids) {
  if (!speller_) return ids->emplace_back(vocabulary_.id_or_unknown(word)) != vocabulary_.unk();
  Span<const int32_t> pieces = (*speller_)(word);
  if (verbatim && (pieces.empty() || symbol_of(word) == Symbol::kUnknown)) {
    pieces = vocabulary_.subwords()->unknown_word();
  }
  ids->insert(ids->end(), pieces.begin(), pieces.end());
  return std::find(pieces.begin(), pieces.end(), vocabulary_.unk()) == pieces.end();
}

bool TextEncoder::knows(std::string_view word) const {
  std::vector<int32_t> ids;
  return vocabulary_.spell(word, &ids);
}

void TextEncoder::encode_line(const SentenceReader& reader, Sentences* sentences,
                              std::vector<int32_t>* lengths) {
  for (std::string_view text : reader.sentences()) {
    for (bool is_first = true; !text.empty(); is_first = false) {
      const std::string_view word = take_field(&text);
      const size_t before = sentences->ids.size();
      if (!spell(word, reader.is_verbatim(), &sentences->ids)) {
        if (vocabulary_.unk() == kNoWord) {
          reader.lines().fail("{} is not in the vocabulary, which has no unknown word",
                              in_quotes(word));
        }
        if (symbol_of(word) != Symbol::kUnknown && word != vocabulary_.word(vocabulary_.unk())) {
          note_unknown(word, is_first);
        }
      }
      if (lengths) lengths->push_back(static_cast<int32_t>(sentences->ids.size() - before));
      ++words_;
    }
    sentences->end_sentence();
    ++sentences_;
  }
}

void TextEncoder::note_unknown(std::string_view word, bool is_first) {
  if (is_first && unknown_first_++ == 0) first_word_example_ = word;
  if (unknown_++ >= kCaseSample) return;
  known_in_lower_ += knows(lower_case(word));
  known_in_upper_ += knows(upper_case(word));
}

std::string TextEncoder::mismatch() const {
  const bool most_first_words = is_most(unknown_first_, sentences_);
  if (!most_first_words && !is_most(unknown_, words_)) return "";
  const bool only_first_words =
      most_first_words && !is_most(unknown_ - unknown_first_, words_ - sentences_);
  const std::string fact = only_first_words
                               ? fmt::format("{} of {} first words", unknown_first_, sentences_)
                               : fmt::format("{} of {} words", unknown_, words_);

  const int64_t sample = std::min(unknown_, kCaseSample);
  std::string cause = "check its language, upper and lower case, and punctuation";
  if (is_most(known_in_lower_, sample)) {
    cause = "the text has upper case where the vocabulary has lower case";
  } else if (is_most(known_in_upper_, sample)) {
    cause = "the text has lower case where the vocabulary has upper case";
  } else if (only_first_words) {
    cause = utterance_id_advice(first_word_example_);
  }
  return fmt::format("{} are not in the vocabulary; {}", fact, cause);
}

void TextEncoder::warn_of_mismatch(std::string_view name) const {
  const std::string message = mismatch();
  if (!message.empty()) BUNA_WARN("{}: {}", name, message);
}

void TextEncoder::begin_text() {
  words_ = unknown_ = sentences_ = unknown_first_ = known_in_lower_ = known_in_upper_ = 0;
}

Sentences read_sentences(const FileName& name, const Vocabulary& vocabulary,
                         const Spelling* spelling, std::vector<int32_t>* lengths,
                         DocumentStarts* starts) {
  TextEncoder encoder(vocabulary);
  Sentences sentences;
  read_training_text(name.text, spelling, "", [&](SentenceReader& reader) {
    for (bool more = true; more;) {
      more = reader.next_line();
      if (starts && reader.sentences().empty()) starts->add(sentences.size());
      encoder.encode_line(reader, &sentences, lengths);
    }
    encoder.warn_of_mismatch(reader.lines().name());
    encoder.begin_text();
  });
  return sentences;
}

}  // namespace buna
