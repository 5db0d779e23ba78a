#include "score/batch_scorer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/cancellation.h"

namespace buna {
namespace {

// A thread holds about this many states at a time, and more sentences fill its products better.
constexpr int64_t kMostStates = 2048;
constexpr int64_t kLeastStates = 256;

// Tokens whose scores are wanted, asked for together.
class Queries {
 public:
  Queries(Scorer& scorer, TokenScores& result) : scorer_(scorer), result_(result) {}

  void add(HistoryId history, int32_t word, int64_t token) {
    histories_.push_back(history);
    words_.push_back(word);
    tokens_.push_back(token);
  }

  void answer() {
    throw_if_cancelled();
    std::vector<float> scores(tokens_.size());
    scorer_.score(histories_, words_, scores);
    for (size_t i = 0; i < scores.size(); ++i) {
      const float log_normalizer = scorer_.log_normalizer(histories_[i]);
      result_.scores[tokens_[i]] = scores[i] + log_normalizer;
      if (scorer_.model().normalizes()) result_.log_normalizers[tokens_[i]] = log_normalizer;
    }
    histories_.clear();
    words_.clear();
    tokens_.clear();
  }

 private:
  Scorer& scorer_;
  TokenScores& result_;
  std::vector<HistoryId> histories_;
  std::vector<int32_t> words_;
  std::vector<int64_t> tokens_;
};

// A sentence longer than kMostStates must be the only one chosen.
void score_some(Scorer& scorer, const Sentences& sentences, Span<const int64_t> chosen,
                TokenScores& result) {
  scorer.clear();
  Queries queries(scorer, result);
  for (const int64_t index : chosen) {
    HistoryId history = Scorer::start();
    int64_t token = sentences.offsets[index] + index, length = 0;
    for (const int32_t word : sentences[index]) {
      queries.add(history, word, token++);
      history = scorer.successor(history, word);
      if (++length % (kMostStates + 1) != 0) continue;
      queries.answer();
      scorer.restart_from(std::exchange(history, Scorer::start()));
    }
    if (!scorer.model().model().is_pretrained()) queries.add(history, scorer.model().eos(), token);
  }
  queries.answer();
}

// How many states each sentence adds to those of the one before it in `order`.
std::vector<int64_t> count_new_states(const Sentences& sentences, Span<const int64_t> order) {
  std::vector<int64_t> counts;
  Span<const int32_t> last;
  for (const int64_t index : order) {
    const Span<const int32_t> words = sentences[index];
    counts.push_back(words.end() -
                     std::mismatch(words.begin(), words.end(), last.begin(), last.end()).first);
    last = words;
  }
  return counts;
}

}  // namespace

BatchScorer::BatchScorer(const ScoringModel& model, int threads)
    : model_(model), pool_(threads), scorers_(pool_.size()) {}

TokenScores BatchScorer::score(const Sentences& sentences,
                               const std::function<void(double)>& observer) {
  std::vector<int64_t> order(sentences.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return std::lexicographical_compare(sentences[a].begin(), sentences[a].end(),
                                        sentences[b].begin(), sentences[b].end());
  });

  const std::vector<int64_t> costs = count_new_states(sentences, order);
  const int64_t total = std::accumulate(costs.begin(), costs.end(), int64_t{0});
  const int64_t share = std::clamp(total / (int64_t{4} * pool_.size()), kLeastStates, kMostStates);
  std::vector<Span<const int64_t>> tasks;
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    const auto fits = [&](size_t i) { return sentences[order[i]].size() <= kMostStates; };
    auto states = static_cast<int64_t>(sentences[order[end++]].size());
    while (end < order.size() && states < share && fits(end)) states += costs[end++];
    tasks.emplace_back(&order[first], end - first);
  }

  TokenScores result;
  result.scores.resize(sentences.tokens());
  result.log_normalizers.resize(model_.normalizes() ? sentences.tokens() : 0);
  pool_.for_each(static_cast<int64_t>(tasks.size()), [&](int64_t task, int thread) {
    if (observer && thread == 0)
      observer(static_cast<double>(task) / static_cast<double>(tasks.size()));
    std::optional<Scorer>& scorer = scorers_[thread];
    score_some(scorer ? *scorer : scorer.emplace(model_), sentences, tasks[task], result);
  });
  return result;
}

}  // namespace buna
