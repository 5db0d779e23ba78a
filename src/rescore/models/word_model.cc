#include "rescore/models/word_model.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "io/input.h"
#include "lat/utterance.h"
#include "ngram/arpa_reader.h"
#include "score/own_text.h"
#include "text/english_numbers.h"
#include "text/prose/plain_text.h"
#include "text/unicode.h"

namespace buna {

int32_t NgramModel::find(std::string_view word) const {
  int32_t id = words.find(word);
  if (id == kNoWord) {
    std::vector<std::string> spellings;
    reader.read(word, &spellings);
    if (spellings.size() == 1) id = words.find(spellings[0]);
  }
  return id != trie.unk() && trie.find(ArpaTrie::kRoot, id) ? id : kNoWord;
}

WordModel::WordModel(const std::string& path, const std::string& arpa,
                     const ScoringOptions& options) {
  if (!is_arpa_file(path)) {
    network_ = std::make_unique<ScoringModel>(path, options);
  } else if (!arpa.empty()) {
    fail("--arpa is mixed with a network, but {} is an ARPA file too; use --add-model", path);
  }
  prepare(network_ ? arpa : path);
}

WordModel::WordModel(std::unique_ptr<ScoringModel> network, const std::string& arpa)
    : network_(std::move(network)) {
  prepare(arpa);
}

void WordModel::prepare(const std::string& arpa) {
  if (is_pretrained()) {
    if (!arpa.empty())
      fail("--arpa cannot be mixed with a pretrained model; give it as --add-model");
    return;
  }
  if (!arpa.empty()) ngram_ = std::make_unique<NgramModel>(arpa);
  reader_.emplace(words(), network_ ? network_->vocabulary().subwords() : nullptr,
                  WordReader::Text::kTranscript);
  const auto lacks = [this](const char* word) { return words().find(word) == kNoWord; };
  const bool is_english = !lacks("two") || !lacks("TWO") || !lacks("▁two") || !lacks("▁TWO");
  // Transcripts that spell numbers out still have a stray numeral or two.
  const auto numerals = {"2", "3", "4", "5", "6", "7", "8", "9"};
  spells_numbers_ = is_english && std::any_of(numerals.begin(), numerals.end(), lacks);
}

void WordModel::read(std::string_view text, std::vector<std::string>* words) const {
  const auto first = static_cast<std::ptrdiff_t>(words->size());
  if (!reader_) {
    for (std::string_view word; !(word = take_word(&text)).empty();) words->emplace_back(word);
  } else if (reads_prose()) {
    reader_->read(reads_written_prose() ? written_form(text) : spoken_form(text), words);
  } else if (spells_numbers_ && this->words().find(text) == kNoWord) {
    reader_->read(spell_english_numbers(text), words);
  } else {
    reader_->read(text, words);
  }
  words->erase(std::remove_if(words->begin() + first, words->end(), std::not_fn(is_spoken)),
               words->end());
}

float WordModel::spelling_of(std::string_view unknown_word) const {
  std::call_once(learnt_spelling_,
                 [this] { spelling_ = std::make_unique<SpellingModel>(words()); });
  return spelling_->score(unknown_word);
}

Span<const float> WordModel::log_unigram() const {
  if (!network_->model().log_unigram.empty()) return network_->model().log_unigram;
  std::call_once(estimated_, [this] { estimated_unigram_ = estimate_log_unigram(*network_); });
  return estimated_unigram_;
}

}  // namespace buna
