#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ngram/arpa_trie.h"
#include "rescore/models/spelling_model.h"
#include "score/scoring_model.h"
#include "text/word_reader.h"

namespace buna {

struct NgramModel {
  explicit NgramModel(const std::string& path) : trie(plain_path(path), &words) {}

  // The word's id if the model has it in any spelling, or else kNoWord.
  int32_t find(std::string_view word) const;

  WordTable words;
  ArpaTrie trie;
  WordReader reader{words, nullptr, WordReader::Text::kTranscript};
};

// A network, an n-gram model, or a network with an n-gram model mixed in. Threads share it, each
// with a WordScorer of its own.
class WordModel {
 public:
  // `path` is as for read_model(), or an ARPA file. `arpa` may be empty.
  WordModel(const std::string& path, const std::string& arpa, const ScoringOptions& options);
  WordModel(std::unique_ptr<ScoringModel> network, const std::string& arpa);

  // Either may be null.
  const ScoringModel* network() const { return network_.get(); }
  const NgramModel* ngram() const { return ngram_.get(); }
  bool is_mixed() const { return network_ && ngram_; }
  bool is_pretrained() const { return network_ && network_->model().is_pretrained(); }
  // Whether it has learnt prose with its case and punctuation.
  bool reads_written_prose() const {
    return reads_prose() && network_->vocabulary().has_punctuated_pieces();
  }
  bool reversed() const { return network_ && network_->reversed(); }
  // The network's words or pieces, or else the n-gram model's.
  const WordTable& words() const {
    return network_ ? network_->vocabulary().words() : ngram_->words;
  }

  // Appends the words of a recogniser's text as this model spells them. Marks such as <s> are left
  // out.
  void read(std::string_view text, std::vector<std::string>* words) const;
  // The network's log-probability of each id with no context.
  Span<const float> log_unigram() const;
  // SpellingModel::score(), by words().
  float spelling_of(std::string_view unknown_word) const;

 private:
  bool reads_prose() const { return network_ && network_->vocabulary().reads_prose(); }
  void prepare(const std::string& arpa);

  std::unique_ptr<ScoringModel> network_;
  std::unique_ptr<NgramModel> ngram_;
  std::optional<WordReader> reader_;  // a pretrained model can spell anything
  bool spells_numbers_ = false;
  mutable std::once_flag estimated_, learnt_spelling_;
  mutable std::unique_ptr<SpellingModel> spelling_;
  mutable std::vector<float> estimated_unigram_;
};

}  // namespace buna
