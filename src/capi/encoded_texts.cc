#include "capi/encoded_texts.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "io/fields.h"
#include "io/utf8.h"
#include "text/sentence_reader.h"
#include "text/tokenizer/tokenizer.h"
#include "text/words/symbols.h"

namespace buna {

double WordScores::total(size_t text) const {
  return std::accumulate(scores.data() + offsets[text], scores.data() + offsets[text + 1], 0.);
}

void check_utf8(std::string_view text) {
  if (valid_utf8_length(text) != text.size()) fail("the text is not UTF-8; convert it first");
}

EncodedTexts::EncodedTexts(const ScoringModel& model, const Spelling& spelling, int32_t gap)
    : model_(model), respeller_(spelling), gap_(gap) {
  if (const Subwords* subwords = model.vocabulary().subwords()) speller_.emplace(*subwords);
}

void EncodedTexts::add(std::string_view text, Boundaries boundaries) {
  check_utf8(text);
  if (starts_with(text, kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (model_.model().is_pretrained()) return add_typed(text, boundaries.start);
  text = respeller_.respell(without_sphinx_id(text));
  std::vector<std::string_view> sentences;
  split_sentences(text, &sentences);
  split_fields(text, &words_);
  if (!words_.empty()) {
    boundaries.start |= symbol_of(words_.front()) == Symbol::kBos;
    boundaries.end |= symbol_of(words_.back()) == Symbol::kEos;
  }
  if (sentences.empty()) sentences.emplace_back();
  for (size_t i = 0; i < sentences.size(); ++i) {
    split_fields(sentences[i], &words_);
    add_sentence({boundaries.start || i > 0, boundaries.end || i + 1 < sentences.size()});
  }
  offsets_.push_back(terms_.size());
}

// As in a file, a line's end is no part of it.
void EncodedTexts::add_typed(std::string_view text, bool starts_sentence) {
  for (const char* end : {"\n", "\r"}) text.remove_suffix(ends_with(text, end) ? 1 : 0);
  const bool needs_space = !starts_sentence && !text.empty() && !is_space(text[0]);
  int64_t token = sentences_.tokens();
  std::vector<int32_t> lengths;
  model_.vocabulary().tokenizer()->encode_words((needs_space ? " " : "") + std::string(text),
                                                &sentences_.ids, &lengths);
  for (const int32_t length : lengths)
    terms_.push_back({std::exchange(token, token + length), length, true});
  sentences_.end_sentence();
  offsets_.push_back(terms_.size());
}

void EncodedTexts::add_word(std::string_view word) {
  const int64_t first_token = sentences_.tokens();
  std::vector<int32_t>& ids = sentences_.ids;
  if (speller_) {
    const Span<const int32_t> pieces = (*speller_)(word);
    ids.insert(ids.end(), pieces.begin(), pieces.end());
  } else {
    model_.spell(word, &ids);
  }
  const auto count = static_cast<int>(sentences_.tokens() - first_token);
  if (model_.reversed()) std::reverse(ids.end() - count, ids.end());
  const bool known = std::count(ids.end() - count, ids.end(), model_.vocabulary().unk()) == 0;
  terms_.push_back({first_token, count, known});
}

void EncodedTexts::add_sentence(Boundaries boundaries) {
  if (model_.reversed()) {
    std::swap(boundaries.start, boundaries.end);
    std::reverse(words_.begin(), words_.end());
  }
  if (!boundaries.start) sentences_.ids.push_back(gap_);
  const size_t first_term = terms_.size();
  for (const std::string_view word : words_) add_word(word);
  if (model_.reversed()) std::reverse(terms_.data() + first_term, terms_.data() + terms_.size());
  if (boundaries.end) terms_.push_back({sentences_.tokens(), 1, true});
  sentences_.end_sentence();
}

WordScores EncodedTexts::collect(const TokenScores& tokens) const {
  WordScores result{{}, {}, offsets_};
  for (const Term& term : terms_) {
    double score = 0;
    for (int i = 0; i < term.tokens; ++i) score += tokens.log_prob(term.first_token + i);
    result.scores.push_back(score);
    result.unknown.push_back(!term.known);
  }
  return result;
}

}  // namespace buna
