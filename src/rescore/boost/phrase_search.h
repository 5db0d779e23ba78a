#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "lat/search/search_model.h"
#include "lat/utterance.h"
#include "rescore/boost/phrases.h"

namespace buna {

// Phrases as the search of a lattice sees them: each word that is part of one costs -1.
class PhraseSearch final : public SearchModel {
 public:
  // Both must outlive this.
  PhraseSearch(const Phrases& phrases, const WordTable& labels)
      : phrases_(phrases), labels_(labels) {}

  // Forgets all states. `utterance` must last while it is searched.
  void begin(const Utterance& utterance) {
    utterance_ = &utterance;
    states_.assign(1, Phrases::kStart);
    forms_.clear();
  }

  int32_t start() const override { return 0; }

  void advance(Span<Step> steps) override {
    for (Step& step : steps) {
      if (step.word == kEndOfSentence) continue;
      const auto [form, is_new] = forms_.try_emplace(step.word);
      if (is_new) form->second = Phrases::form_of(utterance_->spelling(labels_, step.word));
      step.key = states_[step.state];
      step.cost = static_cast<float>(-phrases_.advance(&step.key, form->second));
      step.next = step.key == Phrases::kStart ? start() : static_cast<int32_t>(states_.size());
      if (step.next != start()) states_.push_back(step.key);
    }
  }

 private:
  const Phrases& phrases_;
  const WordTable& labels_;
  const Utterance* utterance_ = nullptr;
  std::vector<Phrases::State> states_;
  std::unordered_map<int32_t, std::string> forms_;  // by label
};

}  // namespace buna
