#include "score/running_scorer.h"

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "text/tokenizer/tokenizer.h"

namespace buna {
namespace {

constexpr size_t kMostWaitingTokens = 1024;  // or twice that, to finish a sentence

// A sentence at a time, as each is scored before it is remembered.
void apply_recent_words(Scorer& scorer, Span<const HistoryId> histories, Span<const int32_t> words,
                        Span<float> scores, RecentWords& recent) {
  const std::vector<float> own(scores.begin(), scores.end());
  for (size_t first = 0, end = 0; first < words.size(); first = end) {
    const int32_t* last = std::find(&words[first], words.end() - 1, scorer.model().eos());
    end = last + 1 - words.begin();
    const size_t count = end - first;
    recent.mix(scorer, histories.subspan(first, count), words.subspan(first, count),
               scores.subspan(first, count));
    recent.add(scorer, histories.subspan(first, count), words.subspan(first, count),
               {&own[first], count});
  }
}

}  // namespace

RunningScorer::RunningScorer(const ScoringModel& model, int threads)
    : model_(model), pool_(threads), scorers_(pool_.size()) {
  if (const Tokenizer* tokenizer = model.vocabulary().tokenizer()) {
    tokenizer->encode("\n", &line_break_);
  }
}

TokenScores RunningScorer::score(const Sentences& sentences, const DocumentStarts& starts) {
  TokenScores result;
  result.scores.resize(sentences.tokens());
  result.log_normalizers.resize(model_.normalizes() ? sentences.tokens() : 0);
  std::vector<int64_t> bounds{0};
  bounds.insert(bounds.end(), starts.numbers.begin(), starts.numbers.end());
  bounds.push_back(sentences.size());
  const auto documents = static_cast<int64_t>(bounds.size()) - 1;
  Place first = std::exchange(last_, {});
  pool_.for_each(documents, [&](int64_t document, int thread) {
    std::optional<Scorer>& scorer = scorers_[thread];
    Place place = document == 0 ? std::move(first) : Place();
    read(scorer ? *scorer : scorer.emplace(model_), sentences, bounds[document],
         bounds[document + 1], place, result);
    if (document + 1 == documents) last_ = std::move(place);
  });
  return result;
}

void RunningScorer::read(Scorer& scorer, const Sentences& sentences, int64_t first, int64_t end,
                         Place& place, TokenScores& result) const {
  if (first == end) return;
  const bool is_pretrained = model_.model().is_pretrained();
  place.state ? scorer.restart_from(*place.state) : scorer.clear();
  HistoryId history = Scorer::start();
  std::vector<HistoryId> histories;
  std::vector<int32_t> words;
  std::vector<int64_t> tokens;  // where the scores go
  const auto answer = [&] {
    throw_if_cancelled();
    std::vector<float> scores(words.size());
    scorer.score(histories, words, scores);
    if (!is_pretrained) apply_recent_words(scorer, histories, words, scores, place.recent);
    for (size_t i = 0; i < scores.size(); ++i) {
      const float log_normalizer = scorer.log_normalizer(histories[i]);
      result.scores[tokens[i]] = scores[i] + log_normalizer;
      if (model_.normalizes()) result.log_normalizers[tokens[i]] = log_normalizer;
    }
    histories.clear();
    words.clear();
    tokens.clear();
    scorer.restart_from(std::exchange(history, Scorer::start()));
  };
  const auto ask = [&](int32_t word, int64_t token) {
    if (words.size() == 2 * kMostWaitingTokens) answer();
    histories.push_back(history);
    words.push_back(word);
    tokens.push_back(token);
  };
  for (int64_t index = first; index < end; ++index) {
    int64_t token = sentences.offsets[index] + index;
    for (const int32_t word : sentences[index]) {
      ask(word, token++);
      history = is_pretrained ? scorer.successor(history, word)
                              : place.carried.after_word(scorer, history, word);
    }
    if (!is_pretrained) {
      ask(model_.eos(), token);
      history = place.carried.begin_sentence(scorer, history);
    }
    for (const int32_t id : line_break_) history = scorer.successor(history, id);
    if (words.size() >= kMostWaitingTokens) answer();
  }
  answer();
  place.state = scorer.save(Scorer::start());
}

}  // namespace buna
