#include "rescore/lists/calibration.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace buna {
namespace {

// Chosen on LibriSpeech's dev sets and on Whisper's lists; egs/librispeech/RESULTS.md has figures.
constexpr double kPriorShare = 0.7, kPriorPerWord = 2.24, kUnknownPenalty = 7.4,
                 kMissingPenalty = 10, kSpellingWeight = 0.25;
constexpr double kGainOfNoTrust = 0.9, kGainOfFullTrust = 1.5, kUnitsOfFullWeight = 1.3;
constexpr double kUnitsOfFullWeightIfAveraged = 0.7, kEnoughLists = 10;
constexpr double kFullWeightsOfPretrained = 2, kUnitsOfBoost = 10, kConfidenceSlope = 0.4;

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// Hypotheses that stop early are left out, since they would swamp it.
double spread_of(const HypothesisList& list, const Scores& factors) {
  const Ranking ranking(list, factors);
  std::vector<double> totals;
  for (size_t i = 0; i < list.hypotheses.size(); ++i) {
    if (list.hypotheses[i].scores[kMissingWords] == 0) totals.push_back(ranking.totals[i]);
  }
  const auto [least, most] = std::minmax_element(totals.begin(), totals.end());
  return totals.empty() ? 0 : *most - *least;
}

Scores only(InputScore score) {
  Scores factors(kInputScoreCount);
  factors[score] = 1;
  return factors;
}

// A sum of log-probabilities falls with an utterance's length. A mean does not, and the gaps
// between means shrink as fast as the length grows.
bool look_averaged(Span<const HypothesisList> lists) {
  constexpr double kFewestLists = 20, kSlopeOfGaps = -0.9;
  struct Point {
    double log_length, score, log_gap;
  };
  const Scores recogniser = only(kRecogniser);
  std::vector<Point> points;
  double sum = 0;
  for (const HypothesisList& list : lists) {
    if (list.averaged_scores) return true;
    const double gap = spread_of(list, recogniser);
    if (gap <= 0) continue;
    const Scores& best = list.first_choice().scores;
    points.push_back({std::log(best[kLength] + 1), best[kRecogniser], std::log(gap)});
    sum += points.back().log_length;
  }
  const auto count = static_cast<double>(points.size());
  double variance = 0, with_score = 0, with_gap = 0;
  for (const Point& point : points) {
    const double longer = point.log_length - sum / count;
    variance += longer * longer;
    with_score += longer * point.score;
    with_gap += longer * point.log_gap;
  }
  constexpr double kLeastVariance = 0.01;
  return count >= kFewestLists && variance > kLeastVariance * count && with_score > 0 &&
         with_gap < kSlopeOfGaps * variance;
}

// How far the first choice is ahead of every other text.
double lead_of(const HypothesisList& list) {
  const Hypothesis& first = list.first_choice();
  double lead = std::numeric_limits<double>::infinity();
  for (const Hypothesis& rival : list.hypotheses) {
    if (rival.text == first.text) continue;
    lead = std::min(lead, first.scores[kRecogniser] - rival.scores[kRecogniser]);
  }
  return lead;
}

// The half of the first choices that lead by most. The rest have more of the recogniser's errors,
// which would count against a good model.
std::vector<const Hypothesis*> surest_choices(Span<const HypothesisList> lists) {
  std::vector<const Hypothesis*> choices, surest;
  std::vector<double> leads;
  for (const HypothesisList& list : lists) {
    if (list.hypotheses.empty()) continue;
    choices.push_back(&list.first_choice());
    leads.push_back(lead_of(list));
  }
  constexpr double kRounding = 1e-6;  // equal leads stay equal when the scores are rescaled
  const double least = leads.empty() ? 0 : median_of(leads) * (1 - kRounding);
  for (size_t i = 0; i < choices.size(); ++i) {
    if (leads[i] >= least) surest.push_back(choices[i]);
  }
  return surest;
}

double gain_of(const std::vector<const Hypothesis*>& choices, size_t model) {
  double gain = 0, words = 0;
  for (const Hypothesis* choice : choices) {
    const double* scores = &choice->scores[first_score_of(model)];
    gain += scores[kKnownLogProb] - scores[kPrior];
    words += scores[kWordCount] + 1;
  }
  return gain / std::max(words, 1.0);
}

double arpa_weight_for(Span<const HypothesisList> lists) {
  std::vector<WordTerms> words;
  for (const HypothesisList& list : lists) {
    if (list.hypotheses.empty()) continue;
    const std::vector<WordTerms>& more = list.first_choice().words;
    words.insert(words.end(), more.begin(), more.end());
  }
  return likeliest_arpa_weight(words);
}

// Each of the two weighs only its own scores.
double unit_of(Span<const HypothesisList> lists, const Scores& recogniser, const Scores& models) {
  std::vector<double> of_recogniser, of_models;
  for (const HypothesisList& list : lists) {
    if (const double spread = spread_of(list, recogniser); spread > 0) {
      of_recogniser.push_back(spread);
    }
    if (const double spread = spread_of(list, models); spread > 0) of_models.push_back(spread);
  }
  if (of_recogniser.empty()) return 1;
  return median_of(of_recogniser) / (of_models.empty() ? 1 : median_of(of_models));
}

// Shares `total` among the models, each by its part.
void share_out(double total, std::vector<double> parts, Weights* weights) {
  if (weights->has_backward && parts[0] + parts.back() > 0) {
    weights->backward_share = parts.back() / (parts[0] + parts.back());
    parts[0] = std::max(parts[0], parts.back());
  }
  parts.resize(1 + weights->added.size());
  double sum = 0;
  for (const double part : parts) sum += part;
  for (double& part : parts) part = total * (sum > 0 ? part / sum : 1.0 / parts.size());
  weights->weight = parts[0];
  weights->added.assign(parts.begin() + 1, parts.end());
}

}  // namespace

Calibration calibrate(Span<HypothesisList> lists, const GivenWeights& given,
                      const std::vector<bool>& pretrained) {
  Calibration result{given.shape()};
  Weights& weights = result.weights;
  weights.prior_share = kPriorShare;
  weights.prior_per_word = kPriorPerWord;
  weights.unknown_penalty = kUnknownPenalty;
  weights.missing_penalty = kMissingPenalty;
  weights.spelling_weight = kSpellingWeight;
  weights.confidence_slope = kConfidenceSlope;
  if (weights.has_arpa) {
    weights.arpa_weight = given.value_of(&Weights::arpa_weight).value_or(arpa_weight_for(lists));
    for (HypothesisList& list : lists) list.mix_scores(weights.arpa_weight);
  }
  const std::vector<const Hypothesis*> choices = surest_choices(lists);
  for (size_t model = 0; model < weights.model_weights().size(); ++model) {
    const double gain = result.gains.emplace_back(gain_of(choices, model));
    result.trusts.push_back(
        std::clamp((gain - kGainOfNoTrust) / (kGainOfFullTrust - kGainOfNoTrust), 0.0, 1.0));
  }
  share_out(1, result.trusts, &weights);
  Scores models = weights.factors();
  std::fill_n(models.begin(), kInputScoreCount, 0);
  const std::optional<bool> stated = given.averaged_scores();
  const bool averaged = stated ? *stated : look_averaged(lists);
  weights.averaged_scores = averaged;
  result.unit = unit_of(lists, only(averaged ? kRecogniserSum : kRecogniser), models);
  double trust = 0;
  for (size_t model = 0; model < result.trusts.size(); ++model) {
    const bool is_pretrained = !pretrained.empty() && pretrained[model];
    trust = std::max(trust, result.trusts[model] * (is_pretrained ? kFullWeightsOfPretrained : 1));
  }
  const double full = averaged ? kUnitsOfFullWeightIfAveraged : kUnitsOfFullWeight;
  // The unit and the trust of a few lists are often far off.
  const double caution = std::sqrt(std::min(static_cast<double>(lists.size()) / kEnoughLists, 1.0));
  share_out(caution * full * result.unit * trust, result.trusts, &weights);
  const double scale = given.value_of(&Weights::acoustic_scale).value_or(1);
  if (weights.has_boost) weights.boost_weight = kUnitsOfBoost * result.unit * scale;
  weights = given.over(weights);
  return result;
}

}  // namespace buna
