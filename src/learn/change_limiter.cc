#include "learn/change_limiter.h"

namespace buna {

ChangeLimiter::ChangeLimiter(Device& device, const std::vector<float>& limits, float global_limit)
    : device_(device),
      global_limit_(global_limit),
      limits_(device),
      factors_(device, limits.size()),
      squared_norms_(device, limits.size()),
      counts_(device, limits.size() + 2) {
  limits_.upload(limits);
}

void ChangeLimiter::measure(int group, ConstView change) {
  device_.run(SumSquares{change, 1, 0, squared_norms_.data() + group});
}

void ChangeLimiter::find_factors(float scale, float limit_scale) {
  device_.run(MaxChange{static_cast<int>(limits_.size()), squared_norms_.data(), limits_.data(),
                        global_limit_, scale, limit_scale, factors_.data(), counts_.data()});
}

ChangeLimiter::Counts ChangeLimiter::counts() const {
  const std::vector<int64_t> all = counts_.download();
  return {{all.begin(), all.end() - 2}, all[all.size() - 2], all.back()};
}

}  // namespace buna
