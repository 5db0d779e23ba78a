#pragma once

#include <memory>
#include <utility>

#include "score/batch_scorer.h"
#include "score/running_scorer.h"

namespace buna {

// Scores a text a window at a time, with its sentences alone or as running text.
class WindowScorer {
 public:
  WindowScorer(const ScoringModel& model, int threads, bool running_text)
      : alone_(running_text ? nullptr : std::make_unique<BatchScorer>(model, threads)),
        running_(running_text ? std::make_unique<RunningScorer>(model, threads) : nullptr) {}

  // Comes before and after the empty sentence of a blank line, if that is scored.
  void end_document(const Sentences& window_so_far) { starts_.add(window_so_far.size()); }
  TokenScores score(const Sentences& window) {
    const DocumentStarts starts = std::exchange(starts_, {});
    return running_ ? running_->score(window, starts) : alone_->score(window);
  }

 private:
  std::unique_ptr<BatchScorer> alone_;
  std::unique_ptr<RunningScorer> running_;
  DocumentStarts starts_;
};

}  // namespace buna
