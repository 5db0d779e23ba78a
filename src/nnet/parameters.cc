#include "nnet/parameters.h"

namespace buna {

Parameters::Stack Parameters::add(Span<ComponentSpec> components, ParameterGroup::Kind kind,
                                  const std::vector<int>& input_dims) {
  const int count = static_cast<int>(components.size());
  const int rows = components[0].values.rows(), cols = components[0].values.cols();
  const Stack stack{allocate(count * rows, cols),
                    trainable_ ? allocate(count * rows, cols) : View(),
                    static_cast<int>(groups_.size()), count};
  for (int i = 0; i < count; ++i) {
    const View values = stack.values.row_range(i * rows, rows);
    const View gradient = trainable_ ? stack.gradient.row_range(i * rows, rows) : View();
    device_.upload(values, components[i].values.view());
    components[i].values = Matrix();
    groups_.push_back({kind, &components[i], values, gradient, input_dims});
  }
  return stack;
}

SlopeStatistics Parameters::add_statistics(int units, int group) {
  statistics_.push_back({allocate(1, units + 1), allocate(1, units + 1), group});
  return statistics_.back();
}

}  // namespace buna
