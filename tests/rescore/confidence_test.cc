#include "rescore/confidence.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"

namespace buna {
namespace {

// Words whose true log-odds are 0.4 of their posteriors' at temperature 2, plus 1. At other
// temperatures the posteriors are noisier.
ConfidenceEvidence draw_evidence(int count) {
  Random random(1);
  std::vector<double> odds;
  std::vector<bool> right;
  for (int i = 0; i < count; ++i) {
    odds.push_back(12 * random.uniform() - 6);
    right.push_back(random.uniform() < 1 / (1 + std::exp(-0.4 * odds.back() - 1)));
  }
  ConfidenceEvidence evidence;
  evidence.add(right, 1, [&](double temperature) {
    std::vector<double> posteriors = odds;
    for (double& one : posteriors) {
      one = 1 / (1 + std::exp(-one - (temperature == 2 ? 0 : 6 * random.uniform() - 3)));
    }
    return posteriors;
  });
  return evidence;
}

TEST(Confidence, CalibrationFindsTheCurveAndTheTemperature) {
  const ConfidenceEvidence evidence = draw_evidence(20'000);
  Weights weights;
  ConfidenceTally before, after;
  before.add(evidence.posteriors[2], evidence.right, weights);
  calibrate_confidences({&evidence, 1}, 1, &weights);
  after.add(evidence.posteriors[2], evidence.right, weights);
  EXPECT_EQ(weights.confidence_temperature, 2);
  EXPECT_NEAR(weights.confidence_slope, 0.4, 0.02);
  EXPECT_NEAR(weights.confidence_bias, 1, 0.06);
  EXPECT_GT(after.normalised_cross_entropy(), before.normalised_cross_entropy() + 0.2);
}

TEST(Confidence, WithNoEvidenceTheStartStays) {
  Weights weights;
  calibrate_confidences({}, 3, &weights);
  EXPECT_EQ(weights.confidence_temperature, 3);
  EXPECT_EQ(word_confidence(0.3, weights), 0.3);
}

TEST(Confidence, TheShareOfRightWordsTellsNothing) {
  ConfidenceTally tally;
  tally.add({0.75, 0.75, 0.75, 0.75}, {true, false, true, true}, {});
  EXPECT_NEAR(tally.normalised_cross_entropy(), 0, 1e-12);
}

}  // namespace
}  // namespace buna
