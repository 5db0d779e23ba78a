#include "score/recent_words.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace buna {
namespace {

// Fitted on the dev text of egs/librispeech.
constexpr float kScale = 0.013F, kLeastAge = 30, kAgeing = 0.65F;
constexpr float kAfterSameWord = 12, kAfterSameTwo = 60;
constexpr float kLeastLogProb = -25;  // or one word that was thought impossible could take all
constexpr size_t kHistoriesAtOnce = 256;

float root_of_exp(float log_prob) { return std::exp(std::clamp(log_prob, kLeastLogProb, 0.F) / 2); }

template <typename Items>
void keep_last(size_t count, Items& items) {
  if (items.size() > count)
    items.erase(items.begin(), items.end() - static_cast<std::ptrdiff_t>(count));
}

}  // namespace

void RecentWords::add(const Scorer& scorer, Span<const HistoryId> histories,
                      Span<const int32_t> words, Span<const float> log_probs) {
  for (size_t i = 0; i < words.size(); ++i) {
    unfinished_.push_back(
        {scorer.ending(histories[i]), words[i], kScale / root_of_exp(log_probs[i])});
    keep_last(kMostWords, unfinished_);
    if (words[i] != scorer.model().eos()) continue;
    places_.insert(places_.end(), unfinished_.begin(), unfinished_.end());
    keep_last(kMostWords, places_);
    unfinished_.clear();
    words_.clear();
  }
}

void RecentWords::tabulate() {
  static const std::vector<float> by_age = [] {
    std::vector<float> factors(kMostWords);
    for (size_t age = 0; age < kMostWords; ++age) {
      factors[age] = std::pow(static_cast<float>(age) + kLeastAge, -kAgeing);
    }
    return factors;
  }();
  followers_.assign(places_.rbegin(), places_.rend());
  for (size_t age = 0; age < followers_.size(); ++age) followers_[age].weight *= by_age[age];
  std::sort(followers_.begin(), followers_.end(),
            [](const Place& a, const Place& b) { return a.word < b.word; });
  weights_.clear();
  for (Place& place : followers_) {
    if (words_.empty() || words_.back() != place.word) {
      words_.push_back(place.word);
      weights_.push_back(0);
    }
    weights_.back() += place.weight;
    place.word = static_cast<int32_t>(words_.size()) - 1;
  }
  std::sort(followers_.begin(), followers_.end(),
            [](const Place& a, const Place& b) { return a.before.last < b.before.last; });
}

// Turns the log-probabilities of words_ after a history into their weights, and returns the sum.
float RecentWords::weigh(Scorer::Ending ending, float* values) {
  scratch_ = weights_;
  auto place = std::partition_point(followers_.begin(), followers_.end(), [&](const Place& one) {
    return one.before.last < ending.last;
  });
  for (; place != followers_.end() && place->before.last == ending.last; ++place) {
    const bool both = ending.last != 0 && place->before.second_last == ending.second_last;
    scratch_[place->word] += ((both ? kAfterSameTwo : kAfterSameWord) - 1) * place->weight;
  }
  for (size_t i = 0; i < words_.size(); ++i) values[i] = scratch_[i] * root_of_exp(values[i]);
  return std::accumulate(values, values + words_.size(), 0.F);
}

void RecentWords::mix(Scorer& scorer, Span<const HistoryId> histories, Span<const int32_t> words,
                      Span<float> log_probs) {
  if (places_.empty()) return;
  if (words_.empty()) tabulate();
  std::vector<size_t> order(histories.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](size_t a, size_t b) { return histories[a] < histories[b]; });
  std::vector<HistoryId> distinct;
  for (const size_t i : order) {
    if (distinct.empty() || distinct.back() != histories[i]) distinct.push_back(histories[i]);
  }
  auto asked = order.begin();
  for (size_t first = 0; first < distinct.size(); first += kHistoriesAtOnce) {
    const Span<const HistoryId> some(&distinct[first],
                                     std::min(kHistoriesAtOnce, distinct.size() - first));
    Matrix rows = scorer.score_each(some, words_);
    for (int r = 0; r < rows.rows(); ++r) {
      const float log_total = std::log1p(weigh(scorer.ending(some[r]), rows.row(r)));
      for (; asked != order.end() && histories[*asked] == some[r]; ++asked) {
        float& log_prob = log_probs[*asked];
        const auto found = std::lower_bound(words_.begin(), words_.end(), words[*asked]);
        if (found != words_.end() && *found == words[*asked]) {
          log_prob =
              std::log(std::exp(std::min(log_prob, 0.F)) + rows.row(r)[found - words_.begin()]);
        }
        log_prob -= log_total;
      }
    }
  }
}

}  // namespace buna
