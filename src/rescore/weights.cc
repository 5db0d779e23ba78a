#include "rescore/weights.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "io/fields.h"
#include "io/option_checks.h"
#include "io/options.h"
#include "rescore/models/model_set.h"

namespace buna {
namespace {

constexpr double kAnyWeight = std::numeric_limits<float>::max();
constexpr double kLeastTemperature = std::numeric_limits<float>::min();

struct WeightFlag {
  const char* name;
  double Weights::*value;
  double least, most;
  const char* help;
};

constexpr std::array<WeightFlag, 14> kWeightFlags = {{
    {"weight", &Weights::weight, 0, kAnyWeight,
     "The model's weight. For lattices, its share of the language model score, by default 0.6; for "
     "lists, the default comes from the lists"},
    {"acoustic-scale", &Weights::acoustic_scale, 0, kAnyWeight,
     "The weight of acoustic costs, by default 0.1, or of a list's scores, by default 1"},
    {"word-penalty", &Weights::word_penalty, -kAnyWeight, kAnyWeight,
     "A cost for each word; by default 0"},
    {"unknown-penalty", &Weights::unknown_penalty, -kAnyWeight, kAnyWeight,
     "Added to a model's cost of a word that it lacks; for lattices, by default 0"},
    {"spelling-weight", &Weights::spelling_weight, 0, kAnyWeight,
     "How much it counts that such a word is spelt like the model's; for lattices, by default 0"},
    {"prior-share", &Weights::prior_share, 0, kAnyWeight,
     "How much of each word's unigram log-probability the recogniser has counted already, so that "
     "it is taken from a model's; for lattices, by default 0"},
    {"prior-per-word", &Weights::prior_per_word, -kAnyWeight, kAnyWeight,
     "What else is taken from a model's score of each word; for lattices, by default 0"},
    {"missing-penalty", &Weights::missing_penalty, 0, kAnyWeight,
     "A model's cost of each word by which a list's hypothesis is much shorter than the first "
     "choice; not for lattices"},
    {"arpa-weight", &Weights::arpa_weight, 0, 1,
     "The share of --arpa in each word's probability. For lattices, by default 0.5; for lists, the "
     "default comes from the lists"},
    {"backward-share", &Weights::backward_share, 0, 1,
     "The backward model's share of --weight; by default 0.5"},
    {"boost-weight", &Weights::boost_weight, 0, kAnyWeight,
     "The reward for each word of a phrase of --boost. For lattices, by default 4; for lists, the "
     "default comes from the lists"},
    {"confidence-temperature", &Weights::confidence_temperature, kLeastTemperature, kAnyWeight,
     "Divides the totals before they become posteriors. --tune fits this and the next two"},
    {"confidence-slope", &Weights::confidence_slope, 0, kAnyWeight,
     "A word's confidence has so many times the log-odds of its posterior"},
    {"confidence-bias", &Weights::confidence_bias, -kAnyWeight, kAnyWeight,
     "Added to those log-odds"},
}};

bool is_of_confidences(const WeightFlag& flag) { return starts_with(flag.name, "confidence"); }

}  // namespace

double Weights::all_models() const { return std::accumulate(added.begin(), added.end(), weight); }

std::vector<double> Weights::model_weights() const {
  std::vector<double> all{weight * (1 - backward_share)};
  all.insert(all.end(), added.begin(), added.end());
  if (has_backward) all.push_back(weight * backward_share);
  return all;
}

ModelScores Weights::judgement() const {
  ModelScores factors{};
  factors[kKnownLogProb] = 1;
  factors[kUnknownLogProb] = score_unknown;
  factors[kPrior] = -prior_share;
  factors[kWordCount] = -prior_per_word;
  factors[kUnknownCount] = -unknown_penalty;
  factors[kSpelling] = spelling_weight;
  return factors;
}

Scores Weights::factors() const {
  Scores factors(kInputScoreCount);
  factors[averaged_scores == true ? kRecogniserSum : kRecogniser] = acoustic_scale;
  factors[kGraph] = 1;
  factors[kOldLm] = -all_models();
  factors[kLength] = -word_penalty;
  factors[kMissingWords] = -all_models() * missing_penalty;
  factors[kBoostedWords] = boost_weight;
  for (const double model : model_weights()) {
    for (const double factor : judgement()) factors.push_back(model * factor);
  }
  return factors;
}

std::vector<std::string> Weights::flags() const {
  std::vector<std::string> all;
  for (const WeightFlag& flag : kWeightFlags) {
    if (flag.value == &Weights::arpa_weight && !has_arpa) continue;
    if (flag.value == &Weights::backward_share && !has_backward) continue;
    if (flag.value == &Weights::boost_weight && !has_boost) continue;
    if (is_of_confidences(flag) && confidence_temperature == 0) continue;
    all.push_back(fmt::format("--{}={:g}", flag.name, this->*flag.value));
  }
  for (const double one : added) all.push_back(fmt::format("--add-weight={:g}", one));
  all.push_back(fmt::format("--score-unknown={}", score_unknown));
  if (averaged_scores) all.push_back(fmt::format("--averaged-scores={}", *averaged_scores));
  return all;
}

void GivenWeights::add_to(Options& options) {
  static_assert(std::tuple_size_v<decltype(values_)> == kWeightFlags.size());
  for (size_t i = 0; i < values_.size(); ++i) {
    options.add(kWeightFlags[i].name, &values_[i], kWeightFlags[i].help);
  }
  options.add("add-weight", &added_, "As --weight, once for each --add-model, in their order");
  options.add("score-unknown", &score_unknown_,
              "A word that a model lacks gets the probability of its unknown word, besides "
              "--unknown-penalty. For lists, the default is false");
  options.add("averaged-scores", &averaged_scores_,
              "A list's scores are means over its tokens, as Whisper's are, so they count for more "
              "in a longer utterance. The default comes from the lists");
}

void GivenWeights::finish(const Options& options, const ModelNames& names) {
  const bool has_arpa = !names.arpa.empty(), has_backward = !names.backward.empty();
  const size_t added_models = names.added.size();
  score_unknown_given_ = options.given("score-unknown");
  averaged_scores_given_ = options.given("averaged-scores");
  for (size_t i = 0; i < values_.size(); ++i) {
    const WeightFlag& flag = kWeightFlags[i];
    if (!values_[i]) continue;
    if (!std::isfinite(static_cast<float>(*values_[i]))) fail("--{} must be finite", flag.name);
    if (flag.most == kAnyWeight) require_at_least(flag.name, *values_[i], flag.least);
    require_within(flag.name, *values_[i], flag.least, flag.most);
  }
  for (const double one : added_) require_within("add-weight", one, 0, kAnyWeight);
  if (!has_arpa && value_of(&Weights::arpa_weight)) fail("--arpa-weight needs --arpa");
  if (!has_backward && value_of(&Weights::backward_share)) {
    fail("--backward-share needs --backward-model");
  }
  if (!added_.empty() && added_.size() != added_models) {
    fail("there are {} of --add-weight, but {} of --add-model", added_.size(), added_models);
  }
  if (names.boost.empty() && value_of(&Weights::boost_weight)) fail("--boost-weight needs --boost");
  shape_.has_boost = !names.boost.empty();
  shape_.has_arpa = has_arpa;
  shape_.has_backward = has_backward;
  shape_.arpa_weight = has_arpa ? 0.5 : 0;
  shape_.backward_share = has_backward ? 0.5 : 0;
  shape_.added.resize(added_models);
}

bool GivenWeights::empty() const {
  for (size_t i = 0; i < values_.size(); ++i) {
    const bool is_extra =
        is_of_confidences(kWeightFlags[i]) || kWeightFlags[i].value == &Weights::boost_weight;
    if (values_[i] && !is_extra) return false;
  }
  return added_.empty() && !score_unknown_given_;
}

bool GivenWeights::is_complete() const {
  return value_of(&Weights::weight) && averaged_scores_given_ &&
         added_.size() == shape_.added.size() &&
         (!shape_.has_boost || value_of(&Weights::boost_weight)) &&
         (!shape_.has_arpa || value_of(&Weights::arpa_weight)) &&
         (!shape_.has_backward || value_of(&Weights::backward_share));
}

std::optional<double> GivenWeights::value_of(double Weights::*weight) const {
  for (size_t i = 0; i < values_.size(); ++i) {
    if (kWeightFlags[i].value == weight) return values_[i];
  }
  return std::nullopt;
}

std::optional<bool> GivenWeights::averaged_scores() const {
  return averaged_scores_given_ ? std::optional(averaged_scores_) : std::nullopt;
}

Weights GivenWeights::over(Weights defaults) const {
  for (size_t i = 0; i < values_.size(); ++i) {
    if (values_[i]) defaults.*kWeightFlags[i].value = *values_[i];
  }
  if (!added_.empty()) defaults.added = added_;
  if (score_unknown_given_) defaults.score_unknown = score_unknown_;
  return defaults;
}

}  // namespace buna
