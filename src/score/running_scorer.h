#pragma once

#include <optional>
#include <vector>

#include "base/thread_pool.h"
#include "rnnlm/token_scores.h"
#include "score/carried_state.h"
#include "score/recent_words.h"
#include "score/scorer.h"
#include "text/passages.h"

namespace buna {

// Scores each sentence after those before it in its document: the network goes on from their
// state, and RecentWords remembers them. Threads take a document each. A pretrained model reads a
// line break in place of the end, which is left at 0, and its attention is its memory.
class RunningScorer {
 public:
  // As BatchScorer's. The model must read forwards.
  RunningScorer(const ScoringModel& model, int threads);

  // Unless `starts` has 0, the text goes on from that of the last call.
  TokenScores score(const Sentences& sentences, const DocumentStarts& starts);

 private:
  // How far a document has been read.
  struct Place {
    std::optional<SavedState> state;
    CarriedState carried;
    RecentWords recent;
  };

  void read(Scorer& scorer, const Sentences& sentences, int64_t first, int64_t end, Place& place,
            TokenScores& result) const;

  const ScoringModel& model_;
  std::vector<int32_t> line_break_;  // for a pretrained model
  ThreadPool pool_;
  std::vector<std::optional<Scorer>> scorers_;  // for each thread, once it has work
  Place last_;
};

}  // namespace buna
