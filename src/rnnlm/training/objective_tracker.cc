#include "rnnlm/training/objective_tracker.h"

#include <cmath>
#include <string>

#include "base/error.h"
#include "base/log.h"

namespace buna {
namespace {

double per_weight(double sum, const ObjectiveSums& sums) {
  return sums.weight > 0 ? sum / sums.weight : 0;
}

std::string sum_text(const ObjectiveSums& sums, double second_term) {
  const double first = per_weight(sums.target_score, sums), second = per_weight(second_term, sums);
  return fmt::format("({:.4g} + {:.4g}) = {:.4g}", first, second, first + second);
}

}  // namespace

ObjectiveSums ObjectiveAccumulator::take() {
  const ObjectiveSums sums = peek();
  sums_.upload_one({});
  return sums;
}

double linearized_objective(const ObjectiveSums& sums) {
  return per_weight(sums.target_score + sums.linearized, sums);
}

double log_probability(const ObjectiveSums& sums) {
  return per_weight(sums.target_score - sums.log_normalizer, sums);
}

ObjectiveTracker::ObjectiveTracker(Device& device, int64_t print_interval)
    : accumulator_(device), print_interval_(print_interval) {
  if (print_interval < 1) fail("--print-interval={} must be at least 1", print_interval);
}

void ObjectiveTracker::end_minibatch() {
  if (++minibatches_ - interval_start_ == print_interval_) end_interval();
}

void ObjectiveTracker::end_interval() {
  latest_ = accumulator_.take();
  if (!std::isfinite(latest_.target_score + latest_.linearized)) {
    fail("the objective of minibatches {} to {} is not finite; the model has diverged",
         interval_start_, minibatches_ - 1);
  }
  BUNA_LOG("Objf for minibatches {} to {} is {} over {:.4g} words (weighted); exact = {}",
           interval_start_, minibatches_ - 1, sum_text(latest_, latest_.linearized), latest_.weight,
           sum_text(latest_, -latest_.log_normalizer));
  total_ += latest_;
  interval_start_ = minibatches_;
}

void ObjectiveTracker::finish() {
  if (minibatches_ > interval_start_) end_interval();
  if (total_.weight == 0) fail("there are no examples, or none with any weight");
  // Kaldi's generate_plots.py knows this line by these names of its function and file.
  log_line(
      "LOG", "PrintStatsOverall", "rnnlm-training.cc", __LINE__,
      fmt::format("Overall objf is {} over {:.4g} words (weighted) in {} minibatches; exact = {}",
                  sum_text(total_, total_.linearized), total_.weight, minibatches_,
                  sum_text(total_, -total_.log_normalizer)));
}

}  // namespace buna
