#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/thread_pool.h"
#include "rnnlm/token_scores.h"
#include "score/scorer.h"
#include "text/sentences.h"

namespace buna {

// Scores many sentences, each from a fresh state, on several threads. Those that begin alike share
// the work, wherever they stand. Its memory is bounded however long a sentence is. A pretrained
// model has no term for the end, which is left at 0.
class BatchScorer {
 public:
  // 0 threads means default_thread_count(). The model must outlive this object.
  BatchScorer(const ScoringModel& model, int threads);

  // One thread tells `observer` from time to time what share is done.
  TokenScores score(const Sentences& sentences, const std::function<void(double)>& observer = {});

 private:
  const ScoringModel& model_;
  ThreadPool pool_;
  std::vector<std::optional<Scorer>> scorers_;  // for each thread, once it has work
};

}  // namespace buna
