#include "rescore/expected_errors.h"

#include <algorithm>
#include <cmath>

namespace buna {
namespace {

// A total that is one standard deviation higher is e to this power times as likely to be drawn.
constexpr double kSharpness = 6;

// A row for each hypothesis.
std::vector<double> centred_scores(const HypothesisList& list, size_t width) {
  const size_t count = list.hypotheses.size();
  std::vector<double> rows(count * width);
  for (size_t i = 0; i < width; ++i) {
    double sum = 0;
    // From the first, so that equal scores give exactly 0.
    for (size_t h = 0; h < count; ++h) {
      sum += rows[h * width + i] = list.hypotheses[h].scores[i] - list.hypotheses[0].scores[i];
    }
    for (size_t h = 0; h < count; ++h) rows[h * width + i] -= sum / static_cast<double>(count);
  }
  return rows;
}

double mean_product(const std::vector<double>& rows, size_t width, size_t i, size_t j) {
  double sum = 0;
  for (size_t row = 0; row < rows.size(); row += width) sum += rows[row + i] * rows[row + j];
  return sum * static_cast<double>(width) / static_cast<double>(rows.size());
}

}  // namespace

ExpectedErrors::ExpectedErrors(Span<const HypothesisList* const> lists, size_t width)
    : width_(width), covariance_(width * width) {
  std::vector<std::vector<double>> centred;
  for (const HypothesisList* list : lists) {
    const std::vector<Hypothesis>& all = list->hypotheses;
    if (all.size() < 2) continue;
    const std::vector<double>& rows = centred.emplace_back(centred_scores(*list, width));
    const auto differs = [&](const auto& one) {
      return one.errors.errors() != all[0].errors.errors();
    };
    if (std::none_of(all.begin(), all.end(), differs)) continue;
    scores_.insert(scores_.end(), rows.begin(), rows.end());
    for (const Hypothesis& one : all) errors_.push_back(static_cast<double>(one.errors.errors()));
    ends_.push_back(errors_.size());
  }
  measure_covariance(centred);
}

// One runaway hypothesis would outweigh all other lists, so no list counts for more than one whose
// variances are a few times the median.
void ExpectedErrors::measure_covariance(const std::vector<std::vector<double>>& centred_lists) {
  constexpr double kMostVariance = 9;
  std::vector<double> excesses(centred_lists.size(), 1);
  for (size_t i = 0; i < width_; ++i) {
    std::vector<double> variances, positive;
    for (const std::vector<double>& rows : centred_lists) {
      if (variances.emplace_back(mean_product(rows, width_, i, i)) > 0) {
        positive.push_back(variances.back());
      }
    }
    if (positive.empty()) continue;
    std::sort(positive.begin(), positive.end());
    const double most = kMostVariance * positive[positive.size() / 2];
    for (size_t l = 0; l < variances.size(); ++l) {
      excesses[l] = std::max(excesses[l], variances[l] / most);
    }
  }
  for (size_t l = 0; l < centred_lists.size(); ++l) {
    const double share = 1 / (excesses[l] * static_cast<double>(centred_lists.size()));
    for (size_t cell = 0; cell < covariance_.size(); ++cell) {
      covariance_[cell] +=
          share * mean_product(centred_lists[l], width_, cell / width_, cell % width_);
    }
  }
}

double ExpectedErrors::covariance(const Scores& first, const Scores& second) const {
  double sum = 0;
  for (size_t i = 0; i < width_; ++i)
    sum += first[i] * weighted_sum(second, &covariance_[i * width_]);
  return sum;
}

Scores ExpectedErrors::standardised(Scores factors) const {
  const double variance = covariance(factors, factors);
  for (double& factor : factors) factor /= variance > 0 ? std::sqrt(variance) : 1;
  return factors;
}

Scores ExpectedErrors::gradient(const Scores& factors) const {
  Scores gradient(width_);
  std::vector<double> odds;
  size_t first = 0;
  for (const size_t end : ends_) {
    odds.clear();
    for (size_t h = first; h < end; ++h)
      odds.push_back(weighted_sum(factors, &scores_[h * width_]));
    const double best = *std::max_element(odds.begin(), odds.end());
    double sum = 0;
    for (double& one : odds) sum += one = std::exp(kSharpness * (one - best));
    const double expected = weighted_sum(odds, &errors_[first]) / sum;
    for (size_t h = first; h < end; ++h) {
      const double pull = kSharpness * odds[h - first] / sum * (errors_[h] - expected);
      for (size_t i = 0; i < width_; ++i) gradient[i] += pull * scores_[h * width_ + i];
    }
    first = end;
  }
  return gradient;
}

}  // namespace buna
