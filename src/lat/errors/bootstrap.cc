#include "lat/errors/bootstrap.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/random.h"

namespace buna {

Difference paired_bootstrap(Span<const ErrorCounts> first, Span<const ErrorCounts> second) {
  constexpr int kResamples = 10000;
  std::vector<std::pair<int32_t, int32_t>> utterances;  // the change in errors, and the words
  int changed = 0;
  for (size_t i = 0; i < first.size(); ++i) {
    changed +=
        utterances.emplace_back(second[i].errors() - first[i].errors(), first[i].words).first != 0;
  }
  const auto points = [&](const auto& choose) {
    int64_t change = 0, words = 0;
    for (size_t i = 0; i < utterances.size(); ++i) {
      const auto& utterance = utterances[choose(i)];
      change += utterance.first;
      words += utterance.second;
    }
    return 100.0 * static_cast<double>(change) / static_cast<double>(std::max<int64_t>(words, 1));
  };
  Random random(1);
  std::vector<double> resamples(kResamples);
  for (double& one : resamples) one = points([&](size_t) { return random.below(first.size()); });
  std::sort(resamples.begin(), resamples.end());
  const auto [zero, positive] = std::equal_range(resamples.begin(), resamples.end(), 0.0);
  const double tail = std::min(positive - resamples.begin(), resamples.end() - zero);
  // Resampling makes a handful of utterances look sure, though all may fall one way by chance.
  const double p_value = std::max(2 * (tail + 1) / (kResamples + 1), std::ldexp(2, -changed));
  return {points([](size_t i) { return i; }), resamples[kResamples / 40],
          resamples[kResamples - 1 - kResamples / 40], std::min(p_value, 1.0)};
}

}  // namespace buna
