#include "rescore/lists/list_scorer.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/cancellation.h"

namespace buna {
namespace {

// Bounds the states that are held, however long a list or a hypothesis is.
constexpr size_t kMostWaitingWords = 1 << 13;
constexpr double kTokensBesideWords = 2;  // a full stop and the end
constexpr double kLargest = std::numeric_limits<double>::max();

// The user has vouched for how a boosted name is spelt.
void excuse_boosted_spellings(Hypothesis* hypothesis) {
  if (hypothesis->scores[kBoostedWords] == 0) return;
  for (size_t i = first_score_of(0) + kSpelling; i < hypothesis->scores.size();
       i += kModelScoreCount) {
    hypothesis->scores[i] = 0;
  }
  for (WordTerms& word : hypothesis->words) word.spelling = 0;
}

}  // namespace

ListScorer::ListScorer(const ModelSet& models, WordSource source)
    : models_(models), source_(source) {
  scorers_.reserve(models.size());
  for (size_t model = 0; model < models.size(); ++model) {
    scorers_.emplace_back(models[model], /*priors=*/true, source);
  }
}

// The length is in the first model's words, which words_ has. A lattice's path comes with its own.
void ListScorer::note_length(Hypothesis* hypothesis) const {
  if (source_ == WordSource::kHypothesis)
    hypothesis->scores[kLength] = static_cast<double>(words_.size());
}

void ListScorer::ask(size_t model, WordScorer::State state, size_t skipped,
                     Hypothesis* hypothesis) {
  WordScorer& scorer = scorers_[model];
  scorer.read(hypothesis->text, &words_);
  if (model == models_.forward_count()) std::reverse(words_.begin(), words_.end());
  if (model == 0) note_length(hypothesis);
  for (size_t i = 0; i < words_.size(); ++i) {
    scorer.spell(words_[i], &spelling_);
    if (i >= skipped) scorer.ask(state, spelling_);
    state = scorer.after(state, spelling_);
    if (i < skipped) continue;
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

// Among the hypotheses that are left.
size_t ListScorer::count_shared_words(size_t model, const HypothesisList& list, bool* all_alike) {
  std::optional<Words> shared;
  *all_alike = true;
  for (const Hypothesis& hypothesis : list.hypotheses) {
    if (hypothesis.ruled_out) continue;
    scorers_[model].read(hypothesis.text, &words_);
    if (!shared) shared = words_;
    *all_alike &= *shared == words_;
    shared->erase(std::mismatch(shared->begin(), shared->end(), words_.begin(), words_.end()).first,
                  shared->end());
  }
  size_t count = 0, bytes = 0;
  for (const std::string& word : shared.value_or(Words())) {
    count += (bytes += word.size() + 1) <= WordScorer::kMostUnscoredBytes;
  }
  return count;
}

void ListScorer::score_with(size_t model, Span<HypothesisList> lists, bool skips_shared_words) {
  WordScorer& scorer = scorers_[model];
  scorer.clear();
  for (HypothesisList& list : lists) {
    bool is_settled = false;
    const size_t skipped = skips_shared_words ? count_shared_words(model, list, &is_settled) : 0;
    if (is_settled) continue;
    const Span<const std::string> context(
        list.context.data(), model < models_.forward_count() ? list.context.size() : 0);
    if (scorer.restarts_for(context)) collect(model);
    const WordScorer::State start = scorer.after_sentences(context);
    for (Hypothesis& hypothesis : list.hypotheses) {
      if (!hypothesis.ruled_out) ask(model, start, skipped, &hypothesis);
    }
  }
  collect(model);
}

void ListScorer::compare_lengths(HypothesisList* list) {
  if (list->hypotheses.empty()) return;
  const double first_length = list->first_choice().scores[kLength];
  for (Hypothesis& one : list->hypotheses) {
    one.scores[kMissingWords] = missing_words(one.scores[kLength], first_length);
    // One length serves the whole list, so that the recogniser's order stands.
    one.scores[kRecogniserSum] = std::clamp(
        one.scores[kRecogniser] * (first_length + kTokensBesideWords), -kLargest, kLargest);
  }
}

void ListScorer::score(Span<HypothesisList> lists, const Shortlist* shortlist) {
  for (HypothesisList& list : lists) {
    for (Hypothesis& one : list.hypotheses) {
      one.scores.resize(first_score_of(models_.size()));
      if (models_.phrases() && source_ == WordSource::kHypothesis) {
        one.scores[kBoostedWords] = models_.phrases()->count(one.text);
      }
      if (!models_[0].is_pretrained()) continue;
      scorers_[0].read(one.text, &words_);  // it may never be asked
      note_length(&one);
    }
  }
  for (size_t model = 0; model < models_.size(); ++model) {
    if (!models_[model].is_pretrained()) score_with(model, lists, false);
  }
  for (HypothesisList& list : lists) {
    compare_lengths(&list);
    for (Hypothesis& one : list.hypotheses) {
      if (source_ == WordSource::kHypothesis) excuse_boosted_spellings(&one);
    }
    if (shortlist) shortlist->rule_out(&list);
  }
  for (size_t model = 0; model < models_.size(); ++model) {
    if (models_[model].is_pretrained()) score_with(model, lists, shortlist != nullptr);
  }
}

size_t bytes_of(const HypothesisList& list) {
  size_t bytes = 1;
  for (const Hypothesis& hypothesis : list.hypotheses) bytes += hypothesis.text.size() + 1;
  return bytes;
}

}  // namespace buna
