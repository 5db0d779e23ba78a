#include "rescore/tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "io/fields.h"
#include "rescore/expected_errors.h"

namespace buna {
namespace {

constexpr size_t kFolds = 5;
constexpr int kTuningSteps = 150;
// The first step's length, in standard deviations of the totals.
constexpr double kFirstStep = 0.05;
// The errors that are charged for totals that no longer correlate with the start's.
constexpr double kPriceOfTurning = 100;

struct Knob {
  double* value;
  double least, most;
  double reach;  // a large change
};

std::vector<Knob> knobs_of(Weights& weights, double unit, Freedom freedom) {
  constexpr double kAny = std::numeric_limits<double>::infinity();
  std::vector<Knob> knobs{{&weights.word_penalty, -kAny, kAny, 5 * unit},
                          {&weights.unknown_penalty, -kAny, kAny, 10},
                          {&weights.spelling_weight, 0, 1, 1},
                          {&weights.prior_share, 0, 1, 1}};
  if (weights.has_backward) knobs.push_back({&weights.backward_share, 0, 1, 1});
  if (weights.has_boost) knobs.push_back({&weights.boost_weight, 0, kAny, 10 * unit});
  if (freedom != Freedom::kList) {
    knobs.push_back({&weights.acoustic_scale, 0, kAny, std::max(weights.acoustic_scale, 1e-3)});
  }
  if (freedom != Freedom::kModelsAlone) {
    knobs.push_back({&weights.weight, 0, kAny, unit});
    for (double& added : weights.added) knobs.push_back({&added, 0, kAny, unit});
  }
  return knobs;
}

void keep_sum_within_one(Weights* weights) {
  const double sum = std::max(weights->all_models(), 1.0);
  weights->weight /= sum;
  for (double& added : weights->added) added /= sum;
}

Scores difference(Scores first, const Scores& second) {
  for (size_t i = 0; i < first.size(); ++i) first[i] -= second[i];
  return first;
}

// Adam, with each knob's step measured by how far it turns the totals.
Weights descend(const ExpectedErrors& errors, Weights weights, double unit, Freedom freedom) {
  const std::vector<Knob> knobs = knobs_of(weights, unit, freedom);
  const Scores start = errors.standardised(weights.factors());
  std::vector<double> means(knobs.size()), squares(knobs.size()), moves(knobs.size());
  for (int step = 1; step <= kTuningSteps; ++step) {
    const Scores factors = errors.standardised(weights.factors());
    const Scores gradient = errors.gradient(factors), turn = difference(factors, start);
    const double length = kFirstStep * (1 - (step - 1.0) / kTuningSteps);
    for (size_t k = 0; k < knobs.size(); ++k) {
      constexpr double kProbe = 1e-4, kMeanDecay = 0.8, kSquareDecay = 0.95, kLeastSlope = 0.1;
      const double value = *knobs[k].value;
      *knobs[k].value += kProbe * knobs[k].reach;
      const Scores change = difference(errors.standardised(weights.factors()), factors);
      *knobs[k].value = value;
      const double effect =
          std::sqrt(std::max(errors.covariance(change, change), kProbe * kProbe / 4));
      const double slope = (weighted_sum(change, gradient.data()) +
                            kPriceOfTurning * errors.covariance(change, turn)) /
                           effect;
      means[k] += (1 - kMeanDecay) * (slope - means[k]);
      squares[k] += (1 - kSquareDecay) * (slope * slope - squares[k]);
      const double size = std::sqrt(squares[k] / (1 - std::pow(kSquareDecay, step))) + kLeastSlope;
      moves[k] = -length * means[k] / size * kProbe * knobs[k].reach / effect;
    }
    for (size_t k = 0; k < knobs.size(); ++k) {
      *knobs[k].value = std::clamp(*knobs[k].value + moves[k], knobs[k].least, knobs[k].most);
    }
    if (freedom == Freedom::kLattice) keep_sum_within_one(&weights);
  }
  for (const Knob& knob : knobs) {
    if (std::abs(*knob.value) < 1e-6 * knob.reach) *knob.value = 0;
    *knob.value = parse_number<double>(fmt::format("{:.4g}", *knob.value)).value_or(0);
  }
  return weights;
}

ErrorCounts errors_under(const Weights& weights, Span<const HypothesisList* const> lists) {
  const Scores factors = weights.factors();
  ErrorCounts errors;
  for (const HypothesisList* list : lists) errors += Ranking(*list, factors).errors(*list);
  return errors;
}

// The descent is on a smooth stand-in for the errors, and keeps near its start. So it may end
// behind the recogniser, which then has the say.
Weights no_worse_than_recogniser(const Weights& weights, Span<const HypothesisList* const> lists) {
  Weights none = weights;
  none.weight = none.word_penalty = none.boost_weight = 0;
  std::fill(none.added.begin(), none.added.end(), 0);
  return errors_under(weights, lists).errors() > errors_under(none, lists).errors() ? none
                                                                                    : weights;
}

double arpa_weight_of_closest(Span<const HypothesisList* const> lists) {
  std::vector<WordTerms> words;
  for (const HypothesisList* list : lists) {
    if (list->hypotheses.empty()) continue;
    const std::vector<WordTerms>& more = list->closest_to_reference().words;
    words.insert(words.end(), more.begin(), more.end());
  }
  return likeliest_arpa_weight(words);
}

}  // namespace

Tuned tune_weights(Span<HypothesisList> lists, const Weights& start, double unit, Freedom freedom,
                   ThreadPool& pool) {
  std::vector<const HypothesisList*> judged;
  for (const HypothesisList& list : lists) {
    if (list.reference_length) judged.push_back(&list);
  }
  Weights origin = start;
  if (origin.has_arpa) {
    origin.arpa_weight = arpa_weight_of_closest(judged);
    for (HypothesisList& list : lists) list.mix_scores(origin.arpa_weight);
  }
  // Folds are runs of neighbours, which keeps most speakers within one. The last task has none.
  const size_t folds = judged.size() < 2 ? 0 : std::min(kFolds, judged.size());
  std::vector<Weights> fitted(folds + 1);
  std::vector<ErrorCounts> held_out(folds + 1);
  pool.for_each(static_cast<int64_t>(folds) + 1, [&](int64_t task, int /*thread*/) {
    std::vector<const HypothesisList*> seen, unseen;
    for (size_t i = 0; i < judged.size(); ++i) {
      const bool is_held = folds > 0 && i * folds / judged.size() == static_cast<size_t>(task);
      (is_held ? unseen : seen).push_back(judged[i]);
    }
    fitted[task] = descend(ExpectedErrors(seen, origin.factors().size()), origin, unit, freedom);
    if (freedom == Freedom::kList) fitted[task] = no_worse_than_recogniser(fitted[task], seen);
    held_out[task] = errors_under(fitted[task], unseen);
  });
  Tuned tuned{fitted.back(), std::nullopt};
  if (folds > 0) tuned.cross_validated.emplace();
  for (size_t fold = 0; fold < folds; ++fold) *tuned.cross_validated += held_out[fold];
  return tuned;
}

}  // namespace buna
