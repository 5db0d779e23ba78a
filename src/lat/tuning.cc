#include "lat/tuning.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>

#include "io/fields.h"
#include "lat/error_rate.h"
#include "lat/paths.h"

namespace buna {
namespace {

constexpr int kPathsPerSetting = 30;
// The grid: RNNLM weights from 0 to 1, scales from about half to twice the first, and penalties
// within 3 of the first.
constexpr int kWeightSteps = 20, kScaleSteps = 8, kPenaltySteps = 6;
constexpr float kScaleRatio = 1.1, kPenaltyStep = 0.5;

using Point = std::array<int, 3>;  // steps of weight, scale and penalty

// Where the best paths are listed: far out along each axis.
constexpr std::array<Point, 6> kProbes = {
    {{4, 0, 0}, {20, 0, 0}, {12, -5, 0}, {12, 5, 0}, {12, 0, -4}, {12, 0, 4}}};

float rounded(double value) {
  return parse_number<float>(fmt::format("{:.3g}", value)).value_or(0);
}

RescoringWeights weights_at(const Point& point, RescoringWeights weights) {
  weights.rnnlm = rounded(static_cast<double>(point[0]) / kWeightSteps);
  weights.acoustic_scale = rounded(weights.acoustic_scale * std::pow(kScaleRatio, point[1]));
  weights.word_penalty = rounded(weights.word_penalty + kPenaltyStep * point[2]);
  return weights;
}

// Halves with one step along each axis, and is 0 beyond.
int closeness(const Point& a, const Point& b) {
  int product = 1;
  for (size_t axis = 0; axis < a.size(); ++axis)
    product *= std::max(0, 2 - std::abs(a[axis] - b[axis]));
  return product;
}

int64_t errors_with(const RescoringWeights& weights,
                    const std::vector<std::vector<Hypothesis>>& utterances) {
  int64_t total = 0;
  for (const std::vector<Hypothesis>& hypotheses : utterances) {
    float least = std::numeric_limits<float>::infinity();
    int32_t errors = 0;
    for (const Hypothesis& h : hypotheses) {
      const float cost = h.graph + weights.rnnlm * h.rnnlm_change +
                         weights.acoustic_scale * h.acoustic + weights.word_penalty * h.words;
      if (cost < least) {
        least = cost;
        errors = h.errors;
      }
    }
    total += errors;
  }
  return total;
}

}  // namespace

std::vector<Hypothesis> list_hypotheses(const Lattice& lattice, Span<const int32_t> reference,
                                        const RescoringWeights& weights) {
  RescoringWeights rnnlm_alone = weights;
  rnnlm_alone.rnnlm = 1;
  rnnlm_alone.word_penalty = 0;
  std::set<Path> paths;
  for (const Point& point : kProbes) {
    for (Path& path : best_paths(lattice, weights_at(point, weights).scales(), kPathsPerSetting)) {
      paths.insert(std::move(path));
    }
  }
  std::vector<Hypothesis> hypotheses;
  for (const Path& path : paths) {
    Hypothesis& hypothesis = hypotheses.emplace_back();
    for (const Arc* arc : path) {
      hypothesis.graph += arc->graph;
      hypothesis.rnnlm_change += rnnlm_alone.scales().graph_cost(*arc) - arc->graph;
      hypothesis.acoustic += arc->acoustic;
    }
    hypothesis.words = words_of(path).size();
    hypothesis.errors = count_errors(reference, path).errors();
  }
  return hypotheses;
}

RescoringWeights tune_weights(const std::vector<std::vector<Hypothesis>>& utterances,
                              const RescoringWeights& start, bool keep_rnnlm_weight,
                              ThreadPool& pool) {
  const Point origin{static_cast<int>(std::lround(start.rnnlm * kWeightSteps)), 0, 0};
  std::vector<Point> grid;
  for (int weight = 0; weight <= kWeightSteps; ++weight) {
    if (keep_rnnlm_weight && weight != origin[0]) continue;
    for (int scale = -kScaleSteps; scale <= kScaleSteps; ++scale) {
      for (int penalty = -kPenaltySteps; penalty <= kPenaltySteps; ++penalty) {
        grid.push_back({weight, scale, penalty});
      }
    }
  }
  std::vector<int64_t> errors(grid.size());
  pool.for_each(grid.size(), [&](int64_t i, int /*thread*/) {
    errors[i] = errors_with(weights_at(grid[i], start), utterances);
  });

  // Ties go to the point that is nearest to the start.
  std::vector<std::tuple<double, int, Point>> ranking;
  for (const Point& point : grid) {
    double sum = 0, count = 0;
    for (size_t i = 0; i < grid.size(); ++i) {
      const int share = closeness(point, grid[i]);
      sum += share * errors[i];
      count += share;
    }
    const int steps = std::abs(point[0] - origin[0]) + std::abs(point[1]) + std::abs(point[2]);
    ranking.emplace_back(sum / count, steps, point);
  }
  return weights_at(std::get<Point>(*std::min_element(ranking.begin(), ranking.end())), start);
}

}  // namespace buna
