#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "rescore/scores.h"

namespace buna {

class Options;
struct ModelNames;

// The models are MODEL, each --add-model, and then the --backward-model if there is one.
//
//   total = acoustic_scale * recogniser + graph - (the models' weights) * old LM
//           - word_penalty * length + boost_weight * boosted words
//           + the sum of each model's weight * its judgement
//   judgement = log p - prior_share * prior - prior_per_word * words - unknown_penalty * unknown
//               - missing_penalty * missing words + spelling_weight * spelling
struct Weights {
  double weight = 0;  // of MODEL and the backward model together
  double acoustic_scale = 1, word_penalty = 0, unknown_penalty = 0;
  double prior_share = 0, prior_per_word = 0, missing_penalty = 0, spelling_weight = 0;
  double arpa_weight = 0, backward_share = 0, boost_weight = 0;
  std::vector<double> added;
  bool score_unknown = false;  // whether log p includes the unknown words
  // Whether kRecogniserSum stands in for kRecogniser. Empty for lattices.
  std::optional<bool> averaged_scores;
  bool has_arpa = false, has_backward = false, has_boost = false;
  // These change no choice. Totals are divided by the temperature to give posteriors; 0 leaves it
  // to Calibration::temperature(). The other two are word_confidence()'s.
  double confidence_temperature = 0, confidence_slope = 1, confidence_bias = 0;

  double all_models() const;
  std::vector<double> model_weights() const;
  ModelScores judgement() const;
  Scores factors() const;

  // As flags that give these weights again, to six digits.
  std::vector<std::string> flags() const;
};

// The weights that a user gave.
class GivenWeights {
 public:
  void add_to(Options& options);
  // Refuses values that are out of range, or that are for a model that is not there.
  void finish(const Options& options, const ModelNames& names);

  // Whether none is given, but for those of boosts and confidences.
  bool empty() const;
  // Whether none is left whose default would come from lists.
  bool is_complete() const;
  std::optional<double> value_of(double Weights::*weight) const;
  // Empty if the lists are to tell.
  std::optional<bool> averaged_scores() const;
  void assume_sums() { averaged_scores_given_ = true; }
  // Weights for these models, all at their neutral values.
  const Weights& shape() const { return shape_; }
  Weights over(Weights defaults) const;

 private:
  std::array<std::optional<double>, 14> values_;
  std::vector<double> added_;
  bool score_unknown_ = true, score_unknown_given_ = false;
  bool averaged_scores_ = false, averaged_scores_given_ = false;
  Weights shape_;
};

}  // namespace buna
