#include "rescore/confidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/fields.h"
#include "lat/errors/alignment.h"
#include "text/unicode.h"

namespace buna {
namespace {

// No posterior counts as nearer than this to 0 or 1.
constexpr double kLeastDoubt = 1e-3;
// In nats, for moving the slope or the bias by 1, or doubling the temperature.
constexpr double kPriceOfChange = 1;

double log_odds(double probability) {
  probability = std::clamp(probability, kLeastDoubt, 1 - kLeastDoubt);
  return std::log(probability / (1 - probability));
}

double probability_of(double odds) { return 1 / (1 + std::exp(-odds)); }

struct Curve {
  double slope, bias;
};

struct Sample {
  double odds;
  bool right;
};

double loss_of(const Curve& curve, const Curve& start, const std::vector<Sample>& samples) {
  double loss = kPriceOfChange *
                (std::pow(curve.slope - start.slope, 2) + std::pow(curve.bias - start.bias, 2));
  for (const auto& [odds, right] : samples) {
    const double against = (right ? -1 : 1) * (curve.slope * odds + curve.bias);
    loss += std::max(against, 0.0) + std::log1p(std::exp(-std::abs(against)));
  }
  return loss;
}

// Logistic regression by Newton's method. From a flat curve, no step overshoots.
Curve fit_curve(const Curve& start, const std::vector<Sample>& samples) {
  constexpr int kSteps = 12;
  Curve curve{0, 0};
  for (int step = 0; step < kSteps; ++step) {
    double slope_slope = 2 * kPriceOfChange, bias_bias = slope_slope, slope_bias = 0;
    double by_slope = slope_slope * (curve.slope - start.slope);
    double by_bias = bias_bias * (curve.bias - start.bias);
    for (const auto& [odds, right] : samples) {
      const double p = probability_of(curve.slope * odds + curve.bias), miss = p - (right ? 1 : 0);
      by_slope += miss * odds;
      by_bias += miss;
      slope_slope += p * (1 - p) * odds * odds;
      slope_bias += p * (1 - p) * odds;
      bias_bias += p * (1 - p);
    }
    const double determinant = slope_slope * bias_bias - slope_bias * slope_bias;
    const double slope = curve.slope - (bias_bias * by_slope - slope_bias * by_bias) / determinant;
    // A surer word is never the less likely to be right.
    curve.bias -= (by_bias + slope_bias * (std::max(slope, 0.0) - curve.slope)) / bias_bias;
    curve.slope = std::max(slope, 0.0);
  }
  return curve;
}

double in_four_digits(double value) {
  return parse_number<double>(fmt::format("{:.4g}", value)).value_or(value);
}

}  // namespace

double word_confidence(double posterior, const Weights& weights) {
  if (weights.confidence_slope == 1 && weights.confidence_bias == 0) return posterior;
  return probability_of(weights.confidence_slope * log_odds(posterior) + weights.confidence_bias);
}

std::vector<bool> shared_words(std::string_view text, std::string_view other,
                               const Comparison& comparison) {
  WordTable table;
  std::vector<int32_t> units;
  std::vector<size_t> word_of_unit;
  std::vector<bool> shared;
  for (std::string_view word; !(word = take_word(&text)).empty();) {
    for (const int32_t unit : comparison.units_of(word, &table)) units.push_back(unit);
    word_of_unit.resize(units.size(), shared.size());
    shared.push_back(true);
  }
  size_t unit = 0;
  for (const Edit edit : align(units, comparison.units_of(other, &table))) {
    if (edit == Edit::kInsertion) continue;
    if (edit != Edit::kMatch) shared[word_of_unit[unit]] = false;
    ++unit;
  }
  return shared;
}

void ConfidenceTally::add(const std::vector<double>& posteriors, const std::vector<bool>& are_right,
                          const Weights& weights) {
  constexpr double kLeast = 1e-7;
  for (size_t i = 0; i < are_right.size(); ++i, ++words) {
    const double confidence = word_confidence(posteriors[i], weights);
    right += are_right[i] ? 1 : 0;
    surprise -= std::log(std::max(are_right[i] ? confidence : 1 - confidence, kLeast));
  }
}

ConfidenceTally& ConfidenceTally::operator+=(const ConfidenceTally& other) {
  words += other.words;
  right += other.right;
  surprise += other.surprise;
  return *this;
}

double ConfidenceTally::normalised_cross_entropy() const {
  const double share = static_cast<double>(right) / static_cast<double>(words);
  const double entropy = -share * std::log(share) - (1 - share) * std::log1p(-share);
  return 1 - surprise / (static_cast<double>(words) * entropy);
}

void calibrate_confidences(Span<const ConfidenceEvidence> evidence, double temperature,
                           Weights* weights) {
  const Curve start{weights->confidence_slope, weights->confidence_bias};
  double least_loss = HUGE_VAL;
  for (size_t i = 0; i < ConfidenceEvidence::kMultiples.size(); ++i) {
    std::vector<Sample> samples;
    for (const ConfidenceEvidence& part : evidence) {
      for (size_t word = 0; word < part.right.size(); ++word) {
        samples.push_back({log_odds(part.posteriors[i][word]), part.right[word]});
      }
    }
    const double multiple = ConfidenceEvidence::kMultiples[i];
    const Curve curve = fit_curve(start, samples);
    const double loss =
        loss_of(curve, start, samples) + kPriceOfChange * std::abs(std::log2(multiple));
    if (!(loss < least_loss)) continue;
    least_loss = loss;
    weights->confidence_temperature = in_four_digits(multiple * temperature);
    weights->confidence_slope = in_four_digits(curve.slope);
    weights->confidence_bias = in_four_digits(curve.bias);
  }
}

}  // namespace buna
