#include "recipe/iteration_plan.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "io/option_checks.h"

namespace buna {
namespace {

constexpr double kMaxSplits = 1e7;

}  // namespace

std::vector<Iteration> plan_iterations(const RecipeSchedule& schedule, const SplitPlan& text) {
  const auto [epochs, first_jobs, last_jobs, first_rate, last_rate] = schedule;
  require_positive("num-epochs", epochs);
  require_positive("initial-effective-lrate", first_rate);
  require_positive("final-effective-lrate", last_rate);
  require_at_least("num-jobs-initial", first_jobs, 1);
  require_at_least("num-jobs-final", last_jobs, 1);
  if (const int32_t most = std::max(first_jobs, last_jobs); most > text.splits) {
    fail("{} jobs need as many splits of the text, and it has {}; prepare it with a lower {}", most,
         text.splits, "--words-per-split");
  }
  const double total = std::floor(epochs * text.splits / static_cast<double>(text.repeats));
  if (total > kMaxSplits) fail("--num-epochs={:g} would take {:g} jobs", epochs, total);
  const double count = std::floor(2 * total / (first_jobs + last_jobs));
  if (count < 1) {
    fail(
        "--num-epochs={:g} is less than one iteration, in which each job reads its split {} times; "
        "raise it, or prepare the text with a lower --words-per-split",
        epochs, text.repeats);
  }
  std::vector<Iteration> iterations;
  int64_t done = 0;
  for (int32_t x = 0; x < count; ++x) {
    const double growth = static_cast<double>(last_jobs - first_jobs) * x / count;
    const auto jobs = static_cast<int32_t>(0.5 + first_jobs + growth);
    const double decay = std::pow(last_rate / first_rate, static_cast<double>(done) / total);
    iterations.push_back({jobs, done, jobs * (x + 1 == count ? last_rate : first_rate * decay)});
    done += jobs;
  }
  return iterations;
}

}  // namespace buna
