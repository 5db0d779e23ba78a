#include "rescore/lattices/ensemble.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/random.h"
#include "rescore/lists/hypothesis_list.h"

namespace buna {

Ensemble::Ensemble(const ModelSet& models, bool backward, const WordTable& labels, int order,
                   bool priors)
    : labels_(labels),
      first_model_(backward ? models.forward_count() : 0),
      backward_(backward),
      order_(order),
      readings_(labels.size()) {
  const size_t count = backward ? 1 : models.forward_count();
  scorers_.reserve(count);
  auto end = std::make_unique<Reading>();
  for (size_t m = 0; m < count; ++m) {
    end->words.push_back(
        {scorers_.emplace_back(models[first_model_ + m], priors, WordSource::kLattice).end()});
  }
  readings_[kEndOfSentence] = std::move(end);
  forget_histories();
}

void Ensemble::set_weights(const Weights& weights) {
  const std::vector<double> all = weights.model_weights();
  shares_.assign(&all[first_model_], &all[first_model_] + scorers_.size());
  const double sum = std::accumulate(shares_.begin(), shares_.end(), 0.0);
  for (double& share : shares_) share = sum > 0 ? share / sum : 1.0 / shares_.size();
  arpa_weights_.assign(scorers_.size(), 0);
  if (!backward_) arpa_weights_[0] = weights.arpa_weight;
  judgement_ = weights.judgement();
}

Ensemble::Reading Ensemble::read(std::string_view text) {
  Reading reading;
  for (WordScorer& scorer : scorers_) {
    std::vector<std::string> words;
    scorer.read(text, &words);
    if (backward_) std::reverse(words.begin(), words.end());
    std::vector<SpeltWord>& spellings = reading.words.emplace_back();
    for (const std::string& word : words) {
      SpeltWord& spelling = spellings.emplace_back();
      scorer.spell(word, &spelling);
      reading.hash = std::accumulate(spelling.ids.begin(), spelling.ids.end(),
                                     mix(reading.hash, spelling.ngram_id), mix);
    }
  }
  return reading;
}

std::string_view Ensemble::text_of(int32_t label) const {
  return label < labels_.size() ? labels_[label] : new_words_[label - labels_.size()];
}

const Ensemble::Reading& Ensemble::reading_of(int32_t label) {
  std::unique_ptr<Reading>& reading = readings_[label];
  if (!reading) reading = std::make_unique<Reading>(read(text_of(label)));
  return *reading;
}

double Ensemble::cost_of(size_t model, Span<const WordTerms> words) const {
  ModelScores scores{};
  for (const WordTerms& word : words) add_word(word, arpa_weights_[model], scores.data());
  return -shares_[model] * weighted_sum(judgement_, scores.data());
}

// Also asks about the words.
void Ensemble::name_successor(const Reading& reading, Step* step) {
  for (size_t m = 0; m < scorers_.size(); ++m) {
    WordScorer::State state = model_states_[step->state * scorers_.size() + m];
    for (const SpeltWord& word : reading.words[m]) {
      scorers_[m].ask(state, word);
      if (!word.terms.is_end) state = scorers_[m].after(state, word);
    }
    model_states_.push_back(state);
  }
  step->next = static_cast<int32_t>(histories_.size());
  step->key = order_ <= 0 ? mix(histories_[step->state].hash, reading.hash) : 0;
  histories_.push_back({step->state, order_ <= 0 ? step->key : reading.hash});
  for (int32_t state = step->next, left = order_ - 1; left > 0 && state != start(); --left) {
    step->key = mix(step->key, histories_[state].hash);
    state = histories_[state].before;
  }
}

void Ensemble::advance(Span<Step> steps) {
  asked_.clear();
  for (Step& step : steps) {
    name_successor(*asked_.emplace_back(&reading_of(step.word)), &step);
    step.cost = 0;
  }
  for (size_t m = 0; m < scorers_.size(); ++m) {
    const WordTerms* answers = scorers_[m].answer().data();
    for (size_t s = 0; s < steps.size(); ++s) {
      const size_t count = asked_[s]->words[m].size();
      steps[s].cost += static_cast<float>(cost_of(m, {answers, count}));
      answers += count;
    }
  }
}

bool Ensemble::crowded() const {
  return std::any_of(scorers_.begin(), scorers_.end(), std::mem_fn(&WordScorer::crowded));
}

void Ensemble::expect_only(Span<const int32_t> states) {
  for (size_t m = 0; m < scorers_.size(); ++m) {
    std::vector<WordScorer::State> wanted;
    for (const int32_t state : states) wanted.push_back(model_states_[state * scorers_.size() + m]);
    scorers_[m].expect_only(wanted);
  }
}

void Ensemble::forget_histories() {
  histories_.assign(1, {start(), 0});
  model_states_.assign(scorers_.size(), WordScorer::kStart);
}

void Ensemble::clear() {
  for (WordScorer& scorer : scorers_) scorer.clear();
  context_.clear();
  forget_histories();
}

void Ensemble::continue_after(Span<const int32_t> labels) {
  std::string text;
  for (const int32_t label : labels) text.append(text.empty() ? "" : " ").append(text_of(label));
  extend_context(std::move(text), &context_);
  forget_histories();
  for (size_t m = 0; m < scorers_.size(); ++m) {
    scorers_[m].clear();
    model_states_[m] = scorers_[m].after_sentences(context_);
  }
}

void Ensemble::set_new_words(const WordTable& words) {
  new_words_ = words;
  readings_.resize(labels_.size());
  readings_.resize(label_limit());
}

bool Ensemble::knows(int32_t label) {
  const std::vector<SpeltWord>& words = reading_of(label).words[0];
  return std::all_of(words.begin(), words.end(),
                     [](const SpeltWord& word) { return word.terms.own.known; });
}

double Ensemble::surcharge(int32_t label) {
  double sum = 0;
  for (size_t m = 0; m < scorers_.size(); ++m) {
    for (const SpeltWord& word : reading_of(label).words[m]) sum += cost_of(m, {&word.terms, 1});
  }
  return sum;
}

}  // namespace buna
