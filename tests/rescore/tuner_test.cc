// The tuner on lists whose errors follow known weights, or nothing at all.
#include "rescore/tuner.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"

namespace buna {
namespace {

Weights start_weights() {
  Weights weights;
  weights.weight = 0.3;
  weights.prior_share = 0.3;
  return weights;
}

// In each list, the hypothesis that is best under `truth`, give or take `noise`, has no errors.
std::vector<HypothesisList> drawn_lists(int count, const Weights& truth, double noise,
                                        uint64_t seed) {
  Random random(seed);
  std::vector<HypothesisList> lists(count);
  for (HypothesisList& list : lists) {
    std::vector<double> merits;
    for (int rank = 0; rank < 8; ++rank) {
      Scores& scores =
          list.hypotheses.emplace_back(Hypothesis::scored("", random.gaussian())).scores;
      scores.resize(first_score_of(1));
      scores[kLength] = random.gaussian();
      scores[first_score_of(0) + kPrior] = random.gaussian();
      scores[first_score_of(0) + kKnownLogProb] = random.gaussian();
      merits.push_back(weighted_sum(truth.factors(), scores.data()) + noise * random.gaussian());
      list.hypotheses.back().errors = {10, 0, 0, 1};
    }
    list.hypotheses[std::max_element(merits.begin(), merits.end()) - merits.begin()].errors = {10};
    list.reference_length = 10;
  }
  return lists;
}

int64_t errors_under(const Weights& weights, const std::vector<HypothesisList>& lists) {
  int64_t errors = 0;
  for (const auto& list : lists) errors += Ranking(list, weights.factors()).errors(list).errors();
  return errors;
}

Tuned tuned_on(std::vector<HypothesisList> lists, const Weights& start = start_weights(),
               double unit = 1, Freedom freedom = Freedom::kList) {
  ThreadPool pool(2);
  return tune_weights(lists, start, unit, freedom, pool);
}

Weights true_weights() {
  Weights weights;
  weights.weight = 1.5;
  weights.prior_share = 0.7;
  weights.word_penalty = -0.8;
  return weights;
}

TEST(Tuner, FindsTheWeightsThatMadeTheErrors) {
  const Weights found = tuned_on(drawn_lists(1500, true_weights(), 0.3, 1)).weights;
  EXPECT_NEAR(found.weight, 1.5, 0.2);
  EXPECT_NEAR(found.prior_share, 0.7, 0.07);
  EXPECT_NEAR(found.word_penalty, -0.8, 0.15);
  EXPECT_EQ(found.acoustic_scale, 1);
  EXPECT_EQ(found.unknown_penalty, 0);
}

TEST(Tuner, TheScaleOfTheRecognisersScoresOnlyScalesTheWeights) {
  std::vector<HypothesisList> lists = drawn_lists(200, true_weights(), 1, 2);
  const Weights plain = tuned_on(lists).weights;
  for (HypothesisList& list : lists) {
    for (Hypothesis& one : list.hypotheses)
      one.scores[kRecogniser] = 100 * one.scores[kRecogniser] + 7;
  }
  Weights start = start_weights();
  start.weight *= 100;
  const Weights scaled = tuned_on(lists, start, 100).weights;
  EXPECT_NEAR(scaled.weight, 100 * plain.weight, 0.2);
  EXPECT_NEAR(scaled.word_penalty, 100 * plain.word_penalty, 0.2);
  EXPECT_NEAR(scaled.prior_share, plain.prior_share, 0.002);
}

TEST(Tuner, AFewListsLeaveGoodWeightsGood) {
  const std::vector<HypothesisList> test = drawn_lists(3000, start_weights(), 1, 3);
  constexpr int kTrials = 10;
  int64_t errors = 0;
  for (uint64_t seed = 10; seed < 10 + kTrials; ++seed) {
    errors += errors_under(tuned_on(drawn_lists(40, start_weights(), 1, seed)).weights, test);
  }
  EXPECT_LT(errors, 1.02 * kTrials * errors_under(start_weights(), test));
}

TEST(Tuner, CrossValidationShowsNoGainWhereThereIsNone) {
  int64_t fitted = 0, held_out = 0, before = 0;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const std::vector<HypothesisList> lists = drawn_lists(150, start_weights(), 1e6, seed);
    const Tuned tuned = tuned_on(lists);
    ASSERT_EQ(tuned.cross_validated->words, 1500);
    before += errors_under(start_weights(), lists);
    fitted += errors_under(tuned.weights, lists);
    held_out += tuned.cross_validated->errors();
  }
  EXPECT_LT(fitted, before - 10);
  EXPECT_GT(held_out - fitted, (before - fitted) / 2);
}

TEST(Tuner, ALatticesModelsKeepWithinTheirShare) {
  const std::vector<HypothesisList> lists = drawn_lists(400, true_weights(), 0.3, 4);
  const Weights free = tuned_on(lists, start_weights(), 1, Freedom::kLattice).weights;
  EXPECT_LE(free.weight, 1);
  EXPECT_NEAR(free.weight / free.acoustic_scale, 1.5, 0.4);
  EXPECT_EQ(tuned_on(lists, start_weights(), 1, Freedom::kModelsAlone).weights.weight, 0.3);
}

}  // namespace
}  // namespace buna
