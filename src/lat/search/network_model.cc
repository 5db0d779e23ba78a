#include "lat/search/network_model.h"

#include "base/random.h"

namespace buna {

NetworkModel::NetworkModel(const ScoringModel& model, const WordMap& words, int order)
    : scorer_(model), map_(words), order_(order) {}

void NetworkModel::name_successor(Step* step) {
  const int32_t word = map_(step->word);
  step->next = scorer_.successor(step->state, word);
  if (order_ <= 0) {
    step->key = step->next;
    return;
  }
  histories_.resize(scorer_.size());
  histories_[step->next] = {step->state, word};
  step->key = 0;
  for (int32_t state = step->next, left = order_ - 1; left > 0 && state != start(); --left) {
    step->key = mix(step->key, histories_[state].word);
    state = histories_[state].before;
  }
}

void NetworkModel::advance(Span<Step> steps) {
  states_.clear();
  words_.clear();
  for (Step& step : steps) {
    const bool ends = step.word == kEndOfSentence;
    if (!ends) name_successor(&step);
    states_.push_back(step.state);
    words_.push_back(ends ? scorer_.model().eos() : map_(step.word));
  }
  scores_.resize(steps.size());
  scorer_.score(states_, words_, scores_);
  for (size_t i = 0; i < steps.size(); ++i) {
    steps[i].cost = (words_[i] == map_.unknown ? map_.unknown_cost : 0) - scores_[i];
  }
}

void NetworkModel::clear() { scorer_.clear(); }

void NetworkModel::continue_after(Span<const int32_t> labels) {
  HistoryId history = start();
  for (const int32_t label : labels) history = scorer_.successor(history, map_(label));
  scorer_.restart_from(scorer_.successor(history, scorer_.model().bos()));
}

}  // namespace buna
