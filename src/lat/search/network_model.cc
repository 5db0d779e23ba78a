#include "lat/search/network_model.h"

#include "base/random.h"

namespace buna {

void NetworkModel::name_successor(Step* step) {
  step->next = scorer_.successor(step->state, step->word);
  if (order_ <= 0) {
    step->key = step->next;
    return;
  }
  histories_.resize(scorer_.size());
  histories_[step->next] = {step->state, step->word};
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
    if (step.word != kEndOfSentence) name_successor(&step);
    states_.push_back(step.state);
    words_.push_back(step.word == kEndOfSentence ? scorer_.model().eos() : step.word);
  }
  scores_.resize(words_.size());
  scorer_.score(states_, words_, scores_);
  for (size_t s = 0; s < steps.size(); ++s) steps[s].cost = -scores_[s];
}

}  // namespace buna
