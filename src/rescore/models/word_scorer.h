#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rescore/models/typist.h"
#include "rescore/models/word_model.h"
#include "rescore/models/word_terms.h"
#include "score/carried_state.h"
#include "score/recent_words.h"
#include "text/words/subwords.h"

namespace buna {

// A word as a model has it.
struct SpeltWord {
  std::vector<int32_t> ids;  // the network's, in the order in which it reads them
  int32_t ngram_id = kNoWord;
  WordTerms terms;   // but for their log_prob
  std::string text;  // for a pretrained model, whose `ids` are only those after another word
};

// One thread's work with a WordModel: questions about words are gathered, and answered at once.
class WordScorer {
 public:
  // Numbers a history. States are valid until clear() or after_sentences().
  using State = int32_t;
  static constexpr State kStart = 0;
  // The states of text that is not scored are computed together, so there may be only so much.
  static constexpr size_t kMostUnscoredBytes = 2048;

  // The model must outlive this. Without `priors`, they are all 0.
  WordScorer(const WordModel& model, bool priors, WordSource source);

  const WordModel& model() const { return model_; }
  // Overwrites `words` with those of a recogniser's text.
  void read(std::string_view text, std::vector<std::string>* words) const;
  // `word` is one from read().
  void spell(std::string_view word, SpeltWord* spelling);
  const SpeltWord& end() const { return end_; }

  // The state that follows, which takes no work from the network.
  State after(State state, const SpeltWord& word);
  // The start of a sentence that follows these, whose words a network then favours; see
  // RecentWords. If restarts_for() them, no question may be waiting, and all other states are lost.
  // It is quickest if they begin with those of the last call.
  bool restarts_for(Span<const std::string> texts) const {
    return scorer_ && !typist_ && (has_context_ || !texts.empty());
  }
  State after_sentences(Span<const std::string> texts);
  void ask(State state, const SpeltWord& word);
  // For each word that was asked about since the last call. Valid until the next one.
  Span<const WordTerms> answer();

  // As Scorer's.
  bool crowded() const { return scorer_ && scorer_->crowded(); }
  void expect_only(Span<const State> states);
  void clear();

 private:
  // Where a network and an n-gram model are both used.
  struct Node {
    HistoryId history;
    uint32_t first_suffix, suffix_count;  // in suffixes_
  };

  // A pretrained model's state is made of its history and its Typist::Place.
  HistoryId history_of(State state) const {
    return ngram_ ? nodes_[state].history : typist_ ? state / Typist::kPlaces : state;
  }
  Span<const int32_t> ids_at(State state, const SpeltWord& word);
  float prior_of_tokens(Span<const int32_t> ids) const;
  State after_typed_sentences(Span<const std::string> texts);
  void read_context(Span<const std::string> texts);
  void score_asked();
  State add_node(HistoryId history, const ArpaTrie::History& suffixes);
  float advance_ngram(State state, const SpeltWord& word);
  void spell_for_network(std::string_view word, SpeltWord* spelling);
  void spell_for_ngram(std::string_view word, SpeltWord* spelling) const;
  float prior_of_pieces(Span<const int32_t> ids);

  const WordModel& model_;
  const NgramModel* ngram_;
  WordSource source_;
  Span<const float> log_unigram_;
  std::optional<Scorer> scorer_, piece_scorer_;
  std::optional<Speller> speller_;
  std::optional<Typist> typist_;
  std::vector<int32_t> typed_;
  int32_t gap_ = 0;  // the id that stands for an unknown word
  std::unordered_map<uint64_t, float> piece_priors_;
  SpeltWord end_;

  // What after_sentences() has read. It outlasts clear(), which only puts it out of use.
  struct Context {
    std::vector<std::string> texts;
    SavedState state;
    CarriedState carried;
    RecentWords recent;
  } context_;
  bool has_context_ = false;

  std::vector<Node> nodes_;
  std::vector<int64_t> suffixes_;
  ArpaTrie::History ngram_history_;

  std::vector<HistoryId> asked_histories_;
  std::vector<int32_t> asked_ids_;
  std::vector<size_t> asked_ends_;  // of each word, in asked_ids_
  std::vector<float> scores_;
  std::vector<WordTerms> asked_, answers_;
};

}  // namespace buna
