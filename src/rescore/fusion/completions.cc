#include "rescore/fusion/completions.h"

#include <algorithm>

#include "io/fields.h"
#include "io/utf8.h"
#include "text/unicode.h"

namespace buna {
namespace {

constexpr size_t kMostCompletions = 4, kMostTried = 32, kMostRemembered = 1 << 16;

}  // namespace

Completions::Completions(WordScorer& scorer, const Tokenizer& tokenizer)
    : scorer_(scorer), tokenizer_(tokenizer) {
  const Vocabulary& vocabulary = scorer.model().network()->vocabulary();
  for (int32_t id = 1; id < vocabulary.size() && !vocabulary.subwords(); ++id) {
    sorted_.emplace_back(lower_case(vocabulary.word(id)), id);
  }
  std::sort(sorted_.begin(), sorted_.end());
}

bool Completions::is_spelt_on_from(const std::string& text, const std::vector<int32_t>& tokens,
                                   std::string_view rest) const {
  const std::string word = text + std::string(rest);
  if (valid_utf8_length(word) != word.size()) return false;
  // Within a character, there is nothing to compare with.
  if (tokens.empty()) return true;
  const std::vector<int32_t> whole = tokenizer_.ids_of_plain_text(word);
  return whole.size() >= tokens.size() && std::equal(tokens.begin(), tokens.end(), whole.begin());
}

std::vector<SpeltWord> Completions::find(const std::string& text,
                                         const std::vector<std::string>& words) {
  std::vector<SpeltWord> found(1);
  scorer_.spell(words[0], found.data());
  if (!found[0].terms.own.known) found.clear();
  // Punctuation has closed the word, or it is not spelt as it is said.
  const std::string start = lower_case(words[0]);
  if (words.size() > 1 || !ends_with(lower_case(text), start)) return found;

  using Entry = std::pair<std::string, int32_t>;
  std::vector<const Entry*> longer;
  for (auto entry = std::upper_bound(sorted_.begin(), sorted_.end(), Entry{start, INT32_MAX});
       entry != sorted_.end() && starts_with(entry->first, start); ++entry) {
    longer.push_back(&*entry);
  }
  const Span<const float> log_unigram = scorer_.model().log_unigram();
  const size_t tried = std::min(longer.size(), kMostTried);
  std::partial_sort(longer.data(), longer.data() + tried, longer.data() + longer.size(),
                    [&](const Entry* a, const Entry* b) {
                      return std::pair(log_unigram[a->second], a) >
                             std::pair(log_unigram[b->second], b);
                    });
  const bool is_whole = valid_utf8_length(text) == text.size();
  const std::vector<int32_t> tokens = tokenizer_.ids_of_plain_text(is_whole ? text : "");
  for (size_t i = 0; i < tried && found.size() < kMostCompletions; ++i) {
    if (!is_spelt_on_from(text, tokens, longer[i]->first.substr(start.size()))) continue;
    scorer_.spell(scorer_.model().words()[longer[i]->second], &found.emplace_back());
  }
  return found;
}

const std::vector<SpeltWord>* Completions::of(const std::string& text) {
  if (sorted_.empty()) return nullptr;
  const auto [entry, is_new] = found_.try_emplace(text);
  std::optional<std::vector<SpeltWord>>& words = entry->second;
  if (is_new) {
    std::vector<std::string> read;
    scorer_.read(text, &read);
    if (!read.empty()) words = find(text, read);
  }
  return words ? &*words : nullptr;
}

void Completions::forget_if_full() {
  if (found_.size() > kMostRemembered) found_.clear();
}

}  // namespace buna
