#include "score/text/line_scorer.h"

#include "text/words/known_words.h"

namespace buna {

LineScorer::LineScorer(const ScoringModel& model, int threads, const FileName& text,
                       bool line_for_line, bool verbatim, bool running_text)
    : model_(model),
      spelling_(model.vocabulary()),
      reader_(text, verbatim ? nullptr : &spelling_),
      scorer_(model, threads, running_text),
      encoder_(model.vocabulary()),
      line_for_line_(line_for_line) {}

bool LineScorer::next(ScoredLines* lines, ScoreSummary* summary) {
  *lines = {};
  if (!more_) return false;
  Sentences window = read(lines);
  if (model_.reversed()) window.reverse();
  const TokenScores scores = scorer_.score(window, reader_.lines().share_read());
  const int32_t* length = lengths_.data();
  for (int64_t i = 0; i < window.size(); ++i) {
    add_words(window[i], scores, window.offsets[i] + i, &length, &lines->scores);
  }
  if (summary) summary->add_sentences(window, scores);
  if (!more_) encoder_.warn_of_mismatch(name());
  return true;
}

Sentences LineScorer::read(ScoredLines* lines) {
  Sentences window;
  lengths_.clear();
  const auto answer_due = [&] {
    return line_for_line_ && !lines->line_ends.empty() && !reader_.ready();
  };
  while (window.tokens() < kWindowTokens && !answer_due() && (more_ = reader_.next_line())) {
    if (unknown_word_advice_)
      require_known_words(reader_, model_.vocabulary(), *unknown_word_advice_);
    encoder_.encode_line(reader_, &window, &lengths_);
    for (const std::string_view text : reader_.sentences()) lines->respelt.emplace_back(text);
    for (const std::string_view text : reader_.sentences_as_given())
      lines->sentences.emplace_back(text);
    if (reader_.sentences().empty()) {
      scorer_.end_document(window);
      if (!line_for_line_) continue;
      window.end_sentence();
      scorer_.end_document(window);
      lines->sentences.emplace_back();
      lines->respelt.emplace_back();
    }
    lines->line_ends.push_back(lines->sentences.size());
  }
  return window;
}

// `ids` are one sentence in the model's order. Moves `length` past its words.
void LineScorer::add_words(Span<const int32_t> ids, const TokenScores& scores, int64_t first_token,
                           const int32_t** length, std::vector<WordScore>* words) const {
  const auto size = static_cast<int64_t>(ids.size());
  const int32_t unk = model_.vocabulary().unk();
  for (int64_t done = 0; done < size; ++*length) {
    WordScore& word = words->emplace_back();
    for (const int64_t end = done + **length; done < end; ++done) {
      const int64_t place = model_.reversed() ? size - 1 - done : done;
      word.log_prob += scores.log_prob(first_token + place);
      word.known = word.known && ids[place] != unk;
    }
  }
  words->push_back({scores.log_prob(first_token + size), true});
}

}  // namespace buna
