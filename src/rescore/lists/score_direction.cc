#include "rescore/lists/score_direction.h"

#include "io/option_checks.h"
#include "io/options.h"

namespace buna {

void ScoreDirection::add_to(Options& options) {
  options.add("scores", &given_,
              "Which way a list's scores run: log-probabilities (the default) or costs");
}

void ScoreDirection::finish(const Options& options) const {
  if (options.given("scores")) require_one_of("scores", given_, {"log-probabilities", "costs"});
}

bool ScoreDirection::orient(HypothesisList* list) {
  std::vector<Hypothesis>& all = list->hypotheses;
  int64_t rises = 0, falls = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    if (are_costs()) all[i].scores[kRecogniser] *= -1;
    rises += i > 0 && all[i].scores[kRecogniser] > all[i - 1].scores[kRecogniser];
    falls += i > 0 && all[i].scores[kRecogniser] < all[i - 1].scores[kRecogniser];
  }
  if (rises + falls == 0) return false;
  ++lists_;
  if (falls > 0 || all[0].scores[kRecogniser] < 0) return false;
  ++rising_lists_;
  rises_ += rises;
  return true;
}

void ScoreDirection::refuse_costs(std::string_view input, bool more_to_come) const {
  constexpr int64_t kConclusiveRises = 8;
  if (!given_.empty() || 10 * rising_lists_ < 9 * lists_) return;
  if (rises_ < (more_to_come ? kConclusiveRises : 1)) return;
  fail(
      "the scores of {} are positive and rise down each list, so they are probably costs; give "
      "--scores=costs, or --scores=log-probabilities if higher is better",
      input);
}

}  // namespace buna
