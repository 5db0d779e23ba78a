#include "fit/training_monitor.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "rnnlm/training/objective_tracker.h"

namespace buna {
namespace {

constexpr double kWordsToJudge = 256;
constexpr double kTimesUnigram = 4, kTimesChance = 10;
constexpr double kCurvePoints = 200;

double perplexity_of(const ObjectiveSums& sums) { return std::exp(-log_probability(sums)); }

}  // namespace

void TrainingMonitor::restart(const FitProgress& progress, int64_t clipped_steps) {
  *this = TrainingMonitor(vocab_size_, base_perplexity_);
  last_point_ = {progress.step, progress.tokens, clipped_steps, progress.seconds_trained, 0};
}

void TrainingMonitor::add(const ObjectiveSums& sums, double unigram_log_prob) {
  since_point_ += sums;
  unjudged_ += sums;
  unjudged_unigram_log_prob_ += unigram_log_prob;
  if (unjudged_.weight < kWordsToJudge) return;
  const double unigram = std::exp(-std::exchange(unjudged_unigram_log_prob_, 0) / unjudged_.weight);
  const double perplexity = perplexity_of(std::exchange(unjudged_, {}));
  recent_perplexity_ = perplexity;
  if (perplexity < (base_perplexity_ ? hopeless_perplexity() : kTimesUnigram * unigram)) return;
  throw Divergence{"training", perplexity};
}

double TrainingMonitor::hopeless_perplexity() const {
  return kTimesChance * std::max<double>(vocab_size_, base_perplexity_.value_or(0));
}

bool TrainingMonitor::point_due(double fraction_used) const {
  return since_point_.weight > 0 && fraction_used - last_point_.fraction_used >= 1 / kCurvePoints;
}

CurvePoint TrainingMonitor::take_point(const FitProgress& progress, double fraction_used,
                                       int64_t clipped_steps) {
  const Mark now{progress.step, progress.tokens, clipped_steps, progress.seconds_trained,
                 fraction_used};
  const Mark last = std::exchange(last_point_, now);
  CurvePoint point;
  point.step = now.step;
  point.train_perplexity = perplexity_of(std::exchange(since_point_, {}));
  point.clipped = static_cast<double>(now.clipped_steps - last.clipped_steps) /
                  static_cast<double>(now.step - last.step);
  point.words_per_second =
      static_cast<double>(now.tokens - last.tokens) / (now.seconds_trained - last.seconds_trained);
  return point;
}

}  // namespace buna
