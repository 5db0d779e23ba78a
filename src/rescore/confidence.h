// From a word's posterior to the probability that it is right.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lat/errors/transcripts.h"
#include "rescore/weights.h"

namespace buna {

// A posterior knows nothing of the words that the recogniser never proposed, and so is too sure.
// This scales and shifts its log-odds, by the weights' slope and bias.
double word_confidence(double posterior, const Weights& weights);

// For each word of `text`, as white space divides it: whether `other` has it in its place.
std::vector<bool> shared_words(std::string_view text, std::string_view other,
                               const Comparison& comparison);

// How well confidences have foretold which words are right.
struct ConfidenceTally {
  int64_t words = 0, right = 0;
  double surprise = 0;  // in nats

  void add(const std::vector<double>& posteriors, const std::vector<bool>& are_right,
           const Weights& weights);
  ConfidenceTally& operator+=(const ConfidenceTally& other);
  // NIST's measure: 1 is perfect, and 0 is as good as the share of right words. Needs both kinds.
  double normalised_cross_entropy() const;
};

// Words of chosen hypotheses, with their posteriors under some multiples of a temperature.
struct ConfidenceEvidence {
  static constexpr std::array<double, 5> kMultiples = {1, 0.5, 2, 0.25, 4};

  std::vector<bool> right;
  std::array<std::vector<double>, kMultiples.size()> posteriors;

  // posteriors_at(temperature) gives a value for each of `are_right`.
  template <typename PosteriorsAt>
  void add(const std::vector<bool>& are_right, double temperature,
           const PosteriorsAt& posteriors_at) {
    right.insert(right.end(), are_right.begin(), are_right.end());
    for (size_t i = 0; i < kMultiples.size(); ++i) {
      const std::vector<double> more = posteriors_at(kMultiples[i] * temperature);
      posteriors[i].insert(posteriors[i].end(), more.begin(), more.end());
    }
  }
};

// Sets the three weights of confidences, to four digits, so that the evidence is most likely. With
// few words they stay near their start. `temperature` is the one that the evidence was given.
void calibrate_confidences(Span<const ConfidenceEvidence> evidence, double temperature,
                           Weights* weights);

}  // namespace buna
