#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rescore/models/word_model.h"
#include "rescore/models/word_terms.h"
#include "score/scorer.h"
#include "text/words/subwords.h"

namespace buna {

// A word as a model has it.
struct SpeltWord {
  std::vector<int32_t> ids;  // the network's, in the order in which it reads them
  int32_t ngram_id = kNoWord;
  WordTerms terms;  // but for their log_prob
};

// One thread's work with a WordModel: questions about words are gathered, and answered at once.
class WordScorer {
 public:
  // Numbers a history. States are valid until clear() or restart_after().
  using State = int32_t;
  static constexpr State kStart = 0;

  // The model must outlive this. Without `priors`, they are all 0.
  WordScorer(const WordModel& model, bool priors);

  const WordModel& model() const { return model_; }
  // `word` is one from WordModel::read().
  void spell(std::string_view word, SpeltWord* spelling);
  const SpeltWord& end() const { return end_; }

  // The state that follows, which takes no work from the network.
  State after(State state, const SpeltWord& word);
  // The start of a sentence that follows the one that led to `state`.
  State next_sentence(State state);
  void ask(State state, const SpeltWord& word);
  // For each word that was asked about since the last call. Valid until the next one.
  Span<const WordTerms> answer();

  // As Scorer's.
  bool crowded() const { return scorer_ && scorer_->crowded(); }
  void expect_only(Span<const State> states);
  void clear();
  // Forgets all states. kStart then stands for next_sentence(state).
  void restart_after(State state);

 private:
  // Where a network and an n-gram model are both used.
  struct Node {
    HistoryId history;
    uint32_t first_suffix, suffix_count;  // in suffixes_
  };

  HistoryId history_of(State state) const { return ngram_ ? nodes_[state].history : state; }
  State add_node(HistoryId history, const ArpaTrie::History& suffixes);
  float advance_ngram(State state, const SpeltWord& word);
  void spell_for_network(std::string_view word, SpeltWord* spelling);
  float prior_of_pieces(Span<const int32_t> ids);
  void forget_nodes();

  const WordModel& model_;
  const NgramModel* ngram_;
  Span<const float> log_unigram_;
  std::optional<Scorer> scorer_, piece_scorer_;
  std::optional<Speller> speller_;
  int32_t gap_ = 0;  // the id that stands for an unknown word
  std::unordered_map<uint64_t, float> piece_priors_;
  SpeltWord end_;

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
