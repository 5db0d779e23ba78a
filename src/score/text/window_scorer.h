#pragma once

#include <memory>
#include <utility>

#include "base/progress.h"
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
  // `share_read` is of the text, with this window.
  TokenScores score(const Sentences& window, std::optional<double> share_read) {
    const DocumentStarts starts = std::exchange(starts_, {});
    const double before = std::exchange(share_done_, share_read.value_or(0));
    const auto show = [&](double of_window) {
      if (share_read) bar_.update(before + of_window * (*share_read - before));
    };
    show(0);
    return running_ ? running_->score(window, starts) : alone_->score(window, show);
  }

 private:
  std::unique_ptr<BatchScorer> alone_;
  std::unique_ptr<RunningScorer> running_;
  DocumentStarts starts_;
  Progress bar_{"Scoring"};
  double share_done_ = 0;
};

}  // namespace buna
