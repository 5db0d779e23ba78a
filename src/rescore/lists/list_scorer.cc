#include "rescore/lists/list_scorer.h"

#include <algorithm>

#include "base/cancellation.h"

namespace buna {
namespace {

// Bounds the states that are held, however long a list or a hypothesis is.
constexpr size_t kMostWaitingWords = 1 << 13;

}  // namespace

ListScorer::ListScorer(const ModelSet& models) : models_(models) {
  scorers_.reserve(models.size());
  for (size_t model = 0; model < models.size(); ++model) {
    scorers_.emplace_back(models[model], /*priors=*/true);
  }
}

WordScorer::State ListScorer::start_after(Span<const std::string> context, WordScorer& scorer) {
  WordScorer::State state = WordScorer::kStart;
  for (const std::string& text : context) {
    words_.clear();
    scorer.model().read(text, &words_);
    for (const std::string& word : words_) {
      scorer.spell(word, &spelling_);
      state = scorer.after(state, spelling_);
    }
    state = scorer.next_sentence(state);
  }
  return state;
}

void ListScorer::ask(size_t model, WordScorer::State state, Hypothesis* hypothesis) {
  WordScorer& scorer = scorers_[model];
  words_.clear();
  scorer.model().read(hypothesis->text, &words_);
  if (model == models_.forward_count()) std::reverse(words_.begin(), words_.end());
  // A lattice's path comes with its length.
  if (double& length = hypothesis->scores[kLength]; model == 0 && length == 0) {
    length = static_cast<double>(words_.size());
  }
  for (const std::string& word : words_) {
    scorer.spell(word, &spelling_);
    scorer.ask(state, spelling_);
    state = scorer.after(state, spelling_);
    askers_.push_back(hypothesis);
    if (askers_.size() < kMostWaitingWords) continue;
    collect(model);
    scorer.expect_only({&state, 1});
  }
  scorer.ask(state, scorer.end());
  askers_.push_back(hypothesis);
}

void ListScorer::collect(size_t model) {
  throw_if_cancelled();
  const Span<const WordTerms> answers = scorers_[model].answer();
  for (size_t i = 0; i < answers.size(); ++i) {
    if (models_[model].is_mixed()) {
      askers_[i]->words.push_back(answers[i]);
    } else {
      add_word(answers[i], 0, &askers_[i]->scores[first_score_of(model)]);
    }
  }
  askers_.clear();
}

void ListScorer::score(Span<HypothesisList> lists) {
  for (size_t model = 0; model < models_.size(); ++model) {
    scorers_[model].clear();
    for (HypothesisList& list : lists) {
      const WordScorer::State start = model < models_.forward_count()
                                          ? start_after(list.context, scorers_[model])
                                          : WordScorer::kStart;
      for (Hypothesis& hypothesis : list.hypotheses) {
        hypothesis.scores.resize(first_score_of(models_.size()));
        ask(model, start, &hypothesis);
      }
    }
    collect(model);
  }
  for (HypothesisList& list : lists) {
    if (list.hypotheses.empty()) continue;
    const double first_length = list.first_choice().scores[kLength];
    for (Hypothesis& one : list.hypotheses) {
      one.scores[kMissingWords] = missing_words(one.scores[kLength], first_length);
    }
  }
}

size_t bytes_of(const HypothesisList& list) {
  size_t bytes = 1;
  for (const Hypothesis& hypothesis : list.hypotheses) bytes += hypothesis.text.size() + 1;
  return bytes;
}

}  // namespace buna
