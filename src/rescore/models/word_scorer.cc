#include "rescore/models/word_scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/cancellation.h"
#include "base/random.h"
#include "text/sentence_case.h"

namespace buna {
namespace {

// For a word that an n-gram model without <unk> lacks, and the least that a prior can be.
constexpr float kLogProbOfUnseen = -20;
constexpr size_t kMostPiecePriors = 1 << 18;
// A pretrained model's state takes tens of kilobytes, so it is asked about only so many at a time.
constexpr size_t kMostTokensAtOnce = 2048;

}  // namespace

WordScorer::WordScorer(const WordModel& model, bool priors, WordSource source)
    : model_(model), ngram_(model.ngram()), source_(source) {
  end_.terms.is_end = true;
  if (model.is_pretrained()) {
    scorer_.emplace(*model.network());
    typist_.emplace(*model.network()->vocabulary().tokenizer(), source);
    if (priors) log_unigram_ = model.log_unigram();
  } else if (const ScoringModel* network = model.network()) {
    const Vocabulary& vocabulary = network->vocabulary();
    scorer_.emplace(*network);
    if (vocabulary.subwords()) speller_.emplace(*vocabulary.subwords());
    gap_ = vocabulary.unk() > 0 ? vocabulary.unk() : vocabulary.brk();
    end_.ids = {network->eos()};
    if (priors) {
      log_unigram_ = model.log_unigram();
      end_.terms.own.prior = std::max(log_unigram_[network->eos()], kLogProbOfUnseen);
    }
  }
  if (ngram_) {
    end_.ngram_id = ngram_->trie.eos();
    (scorer_ ? end_.terms.arpa : end_.terms.own).prior =
        -ngram_->trie.cost(*ngram_->trie.find(ArpaTrie::kRoot, end_.ngram_id));
  }
  clear();
}

// A unigram of pieces would take knowing how words are spelt for knowing the domain. So the later
// pieces are scored by the network, after a context that tells it nothing.
float WordScorer::prior_of_pieces(Span<const int32_t> ids) {
  if (piece_priors_.size() > kMostPiecePriors) piece_priors_.clear();
  const auto [entry, is_new] =
      piece_priors_.try_emplace(std::accumulate(ids.begin(), ids.end(), uint64_t{0}, mix));
  if (!is_new) return entry->second;
  if (!piece_scorer_) piece_scorer_.emplace(*model_.network());
  if (piece_scorer_->crowded()) piece_scorer_->clear();
  std::vector<HistoryId> histories;
  HistoryId history = piece_scorer_->successor(Scorer::start(), gap_);
  for (size_t i = 0; i + 1 < ids.size(); ++i) {
    histories.push_back(history = piece_scorer_->successor(history, ids[i]));
  }
  std::vector<float> scores(histories.size());
  piece_scorer_->score(histories, ids.subspan(1, histories.size()), scores);
  return entry->second = std::accumulate(scores.begin(), scores.end(), 0.F);
}

float WordScorer::prior_of_tokens(Span<const int32_t> ids) const {
  float prior = 0;
  for (const int32_t id : ids) prior += log_unigram_.empty() ? 0 : log_unigram_[id];
  return prior;
}

void WordScorer::read(std::string_view text, std::vector<std::string>* words) const {
  words->clear();
  model_.read(text, words);
  if (typist_) typist_->respell(words);
  if (!model_.reads_written_prose()) return;
  if (source_ == WordSource::kLattice || is_bare_transcript(*words)) {
    for (std::string& word : *words) word = in_running_case(word);
  }
  if (source_ == WordSource::kHypothesis) mark_as_sentence(words);
}

void WordScorer::spell_for_network(std::string_view word, SpeltWord* spelling) {
  std::vector<int32_t>& ids = spelling->ids;
  if (typist_) {
    typist_->type(Typist::kWord, spelling->text = word, &ids);
    spelling->terms.own = {0, prior_of_tokens(ids), !is_bracketed_tag(word)};
    return;
  }
  if (speller_) {
    const Span<const int32_t> pieces = (*speller_)(word);
    ids.assign(pieces.begin(), pieces.end());
    if (model_.reversed()) std::reverse(ids.begin(), ids.end());
  } else {
    const int32_t id = model_.words().find(word);
    ids.assign(1, id > 0 ? id : gap_);
  }
  WordTerm& term = spelling->terms.own;
  term.known = std::find(ids.begin(), ids.end(), gap_) == ids.end();
  if (!term.known || log_unigram_.empty() || ids.empty()) return;
  term.prior = std::max(log_unigram_[ids[0]], kLogProbOfUnseen);
  if (ids.size() > 1) term.prior += prior_of_pieces(ids);
}

void WordScorer::spell(std::string_view word, SpeltWord* spelling) {
  spelling->terms = {};
  if (scorer_) spell_for_network(word, spelling);
  if (ngram_) spell_for_ngram(word, spelling);
  WordTerms& terms = spelling->terms;
  const bool is_known = terms.own.known || (model_.is_mixed() && terms.arpa.known);
  if (!is_known && !speller_ && !typist_) terms.spelling = model_.spelling_of(word);
}

void WordScorer::spell_for_ngram(std::string_view word, SpeltWord* spelling) const {
  const ArpaTrie& trie = ngram_->trie;
  const int32_t id = ngram_->find(word);
  WordTerm& term = scorer_ ? spelling->terms.arpa : spelling->terms.own;
  term.known = id != kNoWord;
  if (term.known) {
    term.prior = std::max(-trie.cost(*trie.find(ArpaTrie::kRoot, id)), kLogProbOfUnseen);
  }
  spelling->ngram_id = term.known ? id : trie.unk();
}

WordScorer::State WordScorer::add_node(HistoryId history, const ArpaTrie::History& suffixes) {
  nodes_.push_back(
      {history, static_cast<uint32_t>(suffixes_.size()), static_cast<uint32_t>(suffixes.size())});
  suffixes_.insert(suffixes_.end(), suffixes.begin(), suffixes.end());
  return static_cast<State>(nodes_.size() - 1);
}

// Leaves the history that follows in ngram_history_.
float WordScorer::advance_ngram(State state, const SpeltWord& word) {
  const auto first = suffixes_.begin() + nodes_[state].first_suffix;
  ngram_history_.assign(first, first + nodes_[state].suffix_count);
  const double cost = ngram_->trie.advance(word.ngram_id, &ngram_history_);
  return std::isinf(cost) ? kLogProbOfUnseen : static_cast<float>(-cost);
}

// Valid until the next call.
Span<const int32_t> WordScorer::ids_at(State state, const SpeltWord& word) {
  const auto place = static_cast<Typist::Place>(state % Typist::kPlaces);
  if (!typist_ || (place == Typist::kWord && !word.terms.is_end)) return word.ids;
  typist_->type(place, word.text, &typed_);
  return typed_;
}

WordScorer::State WordScorer::after(State state, const SpeltWord& word) {
  HistoryId history = history_of(state);
  for (const int32_t id : ids_at(state, word)) history = scorer_->successor(history, id);
  if (typist_) {
    if (history >= INT32_MAX / Typist::kPlaces) fail("an utterance has too many histories");
    return history * Typist::kPlaces + Typist::place_after(word.text);
  }
  if (!ngram_) return history;
  advance_ngram(state, word);
  return add_node(history, ngram_history_);
}

// Every step of a pretrained model costs more as its text grows.
WordScorer::State WordScorer::after_typed_sentences(Span<const std::string> texts) {
  constexpr size_t kMostSentences = 4;
  size_t first = texts.size();
  for (size_t bytes = 0; first > 0 && texts.size() - first < kMostSentences; --first) {
    bytes += texts[first - 1].size();
    if (bytes > kMostUnscoredBytes) break;
  }
  State state = kStart;
  std::vector<std::string> words;
  SpeltWord spelling;
  for (const std::string& text : texts.subspan(first, texts.size() - first)) {
    read(text, &words);
    for (const std::string& word : words) {
      spell(word, &spelling);
      state = after(state, spelling);
    }
    if (!words.empty()) state = after(state, end_);
  }
  return state;
}

// Goes on from Scorer::start(), and makes the end of the texts the new start.
void WordScorer::read_context(Span<const std::string> texts) {
  HistoryId history = Scorer::start();
  std::vector<HistoryId> histories;
  std::vector<int32_t> ids;
  const auto remember = [&] {
    throw_if_cancelled();
    std::vector<float> scores(ids.size());
    scorer_->score(histories, ids, scores);
    context_.recent.add(*scorer_, histories, ids, scores);
    scorer_->restart_from(std::exchange(history, Scorer::start()));
    histories.clear();
    ids.clear();
  };
  const auto take = [&](int32_t id) {
    histories.push_back(history);
    ids.push_back(id);
    history = id == model_.network()->eos() ? context_.carried.begin_sentence(*scorer_, history)
                                            : context_.carried.after_word(*scorer_, history, id);
  };
  std::vector<std::string> words;
  SpeltWord spelling;
  for (const std::string& text : texts) {
    read(text, &words);
    for (size_t i = 0; i < words.size(); ++i) {
      spell(words[i], &spelling);
      for (const int32_t id : spelling.ids) take(id);
      if ((i + 1) % kMostTokensAtOnce == 0) remember();
    }
    take(model_.network()->eos());
    context_.texts.push_back(text);
  }
  remember();
  context_.state = scorer_->save(Scorer::start());
}

WordScorer::State WordScorer::after_sentences(Span<const std::string> texts) {
  if (typist_) return after_typed_sentences(texts);
  if (!restarts_for(texts)) return kStart;
  BUNA_ASSERT(asked_.empty());
  clear();
  if (texts.empty()) return kStart;
  const std::vector<std::string>& known = context_.texts;
  if (std::mismatch(known.begin(), known.end(), texts.begin(), texts.end()).first != known.end()) {
    context_ = {};
  }
  if (!known.empty()) scorer_->restart_from(context_.state);
  try {
    read_context(texts.subspan(known.size(), texts.size() - known.size()));
  } catch (...) {
    context_ = {};  // it is half read
    throw;
  }
  has_context_ = true;
  return kStart;
}

void WordScorer::ask(State state, const SpeltWord& word) {
  WordTerms& terms = asked_.emplace_back(word.terms);
  if (ngram_) (scorer_ ? terms.arpa : terms.own).log_prob = advance_ngram(state, word);
  HistoryId history = history_of(state);
  const Span<const int32_t> ids = ids_at(state, word);
  if (typist_) terms.own.prior = prior_of_tokens(ids);
  for (size_t i = 0; i < ids.size(); ++i) {
    if (i > 0) history = scorer_->successor(history, ids[i - 1]);
    asked_histories_.push_back(history);
    asked_ids_.push_back(ids[i]);
  }
  asked_ends_.push_back(asked_ids_.size());
}

void WordScorer::score_asked() {
  const size_t total = asked_ids_.size(), most = typist_ ? kMostTokensAtOnce : total;
  scores_.resize(total);
  for (size_t done = 0; done < total; done += most) {
    throw_if_cancelled();
    if (done > 0 && scorer_->crowded())
      scorer_->expect_only({&asked_histories_[done], total - done});
    const size_t count = std::min(most, total - done);
    scorer_->score({&asked_histories_[done], count}, {&asked_ids_[done], count},
                   {&scores_[done], count});
  }
  if (has_context_) context_.recent.mix(*scorer_, asked_histories_, asked_ids_, scores_);
}

Span<const WordTerms> WordScorer::answer() {
  score_asked();
  for (size_t word = 0, i = 0; word < asked_.size(); ++word) {
    while (i < asked_ends_[word]) asked_[word].own.log_prob += scores_[i++];
  }
  answers_.swap(asked_);
  asked_.clear();
  asked_histories_.clear();
  asked_ids_.clear();
  asked_ends_.clear();
  return answers_;
}

void WordScorer::expect_only(Span<const State> states) {
  if (!scorer_) return;
  std::vector<HistoryId> histories;
  for (const State state : states) histories.push_back(history_of(state));
  scorer_->expect_only(histories);
}

void WordScorer::clear() {
  if (scorer_) scorer_->clear();
  has_context_ = false;
  nodes_.clear();
  suffixes_.clear();
  if (ngram_) add_node(Scorer::start(), ngram_->trie.start());
}

}  // namespace buna
