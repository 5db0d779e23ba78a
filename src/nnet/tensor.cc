#include "nnet/tensor.h"

#include <utility>

namespace buna {

OptionFields Tensor::fields() const {
  OptionFields all{{"learning-rate", &learning_rate},
                   {"learning-rate-factor", &learning_rate_factor},
                   {"max-change", &max_change},
                   {"l2-regularize", &l2_regularize},
                   {"orthonormal-constraint", &orthonormal_constraint, -OptionField::kLargest},
                   {"is-gradient", &is_gradient}};
  if (const auto& natural = natural_gradient) {
    all.insert(all.end(),
               {{"rank-in", &natural->rank_in, 1},
                {"rank-out", &natural->rank_out, 1},
                {"update-period", &natural->update_period, 1},
                {"num-samples-history", &natural->num_samples_history, OptionField::kAboveZero},
                {"alpha", &natural->alpha}});
  }
  return all;
}

Matrix stacked(Span<const Tensor> tensors) {
  std::vector<float> values;
  int rows = 0;
  for (const Tensor& tensor : tensors) {
    rows += tensor.values.rows();
    values.insert(values.end(), tensor.values.values().begin(), tensor.values.values().end());
  }
  return {rows, tensors[0].values.cols(), std::move(values)};
}

}  // namespace buna
