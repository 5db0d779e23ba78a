#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "score/text/score_summary.h"
#include "score/text/window_scorer.h"
#include "text/text_encoder.h"

namespace buna {

// Enough text at a time to keep many threads busy.
constexpr int64_t kWindowTokens = 1 << 20;

struct WordScore {
  double log_prob = 0;
  bool known = true;  // if not, the score is that of the unknown word
};

struct ScoredLines {
  std::vector<std::string> sentences, respelt;  // as they were given, and as the model spells them
  std::vector<size_t> line_ends;                // in sentences
  // Each sentence's words from first to last, and then its end.
  std::vector<WordScore> scores;
};

// Streams a text, and scores its words whatever the model's units and direction.
class LineScorer {
 public:
  // With `line_for_line`, a line without words is an empty sentence, and no line waits for a later
  // one. `model` must outlive this. `verbatim` takes words as Kaldi does, and not by a Spelling.
  LineScorer(const ScoringModel& model, int threads, const FileName& text, bool line_for_line,
             bool verbatim = false, bool running_text = false);

  const std::string& name() const { return reader_.lines().name(); }
  // Makes a word that the model lacks an Error that ends in `advice`.
  void refuse_unknown_words(std::string advice) { unknown_word_advice_ = std::move(advice); }
  // Overwrites `lines` with the next ones. False at the end. If `summary` is given, it gets the
  // sentences, but not their tokens.
  bool next(ScoredLines* lines, ScoreSummary* summary = nullptr);

 private:
  Sentences read(ScoredLines* lines);
  void add_words(Span<const int32_t> ids, const TokenScores& scores, int64_t first_token,
                 const int32_t** length, std::vector<WordScore>* words) const;

  const ScoringModel& model_;
  Spelling spelling_;
  SentenceReader reader_;
  WindowScorer scorer_;
  TextEncoder encoder_;
  bool line_for_line_, more_ = true;
  std::optional<std::string> unknown_word_advice_;
  std::vector<int32_t> lengths_;  // of each word of the window, in ids
};

}  // namespace buna
