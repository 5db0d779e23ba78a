#include "learn/pruning.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace buna {

Matrix pruning_mask(ConstView values, double sparsity) {
  // 10 * (1 - 0.8) is a little below 2.
  const auto kept = static_cast<int64_t>(values.size() * (1 - sparsity) + 1e-6);
  if (kept == 0) return {values.rows, values.cols};
  Matrix mask(values);
  for (float& value : mask.values()) value = std::abs(value);
  std::vector<float> sizes = mask.values();
  const auto last = sizes.begin() + (kept - 1);
  std::nth_element(sizes.begin(), last, sizes.end(), std::greater<>());
  int64_t ties = std::count(sizes.begin(), last + 1, *last);
  for (float& value : mask.values()) value = value > *last || (value == *last && ties-- > 0);
  return mask;
}

}  // namespace buna
