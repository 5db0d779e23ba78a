#include "lat/search/network_model.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "base/random.h"

namespace buna {

NetworkModel::NetworkModel(const ScoringModel& model, const WordMap& words, int order)
    : scorer_(model), map_(words), order_(order) {
  if (words.labels) speller_.emplace(*model.vocabulary().subwords());
}

Span<const int32_t> NetworkModel::spell(int32_t label) {
  if (label == kEndOfSentence || !speller_) {
    ids_.assign(1, label == kEndOfSentence ? scorer_.model().eos() : map_(label));
    return ids_;
  }
  const WordTable& labels = *map_.labels;
  const Span<const int32_t> pieces =
      (*speller_)(label < labels.size() ? labels[label] : new_words_[label - labels.size()]);
  if (!scorer_.model().reversed()) return pieces;
  ids_.assign(std::make_reverse_iterator(pieces.end()), std::make_reverse_iterator(pieces.begin()));
  return ids_;
}

bool NetworkModel::can_score(int32_t label) const {
  return speller_ || (map_(label) > 0 && map_(label) < scorer_.model().vocab_size());
}

bool NetworkModel::knows(int32_t label) {
  const Span<const int32_t> ids = spell(label);
  return std::find(ids.begin(), ids.end(), map_.unknown) == ids.end();
}

void NetworkModel::name_successor(Step* step) {
  const Span<const int32_t> ids = spell(step->word);
  step->next = step->state;
  for (const int32_t id : ids) step->next = scorer_.successor(step->next, id);
  if (order_ <= 0) {
    step->key = step->next;
    return;
  }
  histories_.resize(scorer_.size());
  histories_[step->next] = {step->state,
                            std::accumulate(ids.begin() + 1, ids.end(), uint64_t(ids[0]), mix)};
  step->key = 0;
  for (int32_t state = step->next, left = order_ - 1; left > 0 && state != start(); --left) {
    step->key = mix(step->key, histories_[state].word);
    state = histories_[state].before;
  }
}

void NetworkModel::advance(Span<Step> steps) {
  states_.clear();
  words_.clear();
  ends_.clear();
  for (Step& step : steps) {
    if (step.word != kEndOfSentence) name_successor(&step);
    const Span<const int32_t> ids = spell(step.word);
    for (size_t i = 0; i < ids.size(); ++i) {
      states_.push_back(i == 0 ? step.state : scorer_.successor(states_.back(), ids[i - 1]));
      words_.push_back(ids[i]);
    }
    ends_.push_back(words_.size());
  }
  scores_.resize(words_.size());
  scorer_.score(states_, words_, scores_);
  for (size_t s = 0, i = 0; s < steps.size(); ++s) {
    float penalty = 0, score = 0;
    for (; i < ends_[s]; ++i) {
      if (words_[i] == map_.unknown) penalty = map_.unknown_cost;
      score += scores_[i];
    }
    steps[s].cost = penalty - score;
  }
}

void NetworkModel::clear() { scorer_.clear(); }

void NetworkModel::continue_after(Span<const int32_t> labels) {
  HistoryId history = start();
  for (const int32_t label : labels) {
    for (const int32_t id : spell(label)) history = scorer_.successor(history, id);
  }
  scorer_.restart_from(scorer_.successor(history, scorer_.model().bos()));
}

void NetworkModel::set_new_words(const WordTable& words) {
  if (speller_) new_words_ = words;
}

}  // namespace buna
