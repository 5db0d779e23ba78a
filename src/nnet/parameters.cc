#include "nnet/parameters.h"

namespace buna {

Parameters::Stack Parameters::add(Span<Tensor> tensors, const TensorForm& form,
                                  std::vector<int> input_dims) {
  if (form.use != TensorForm::Use::kInputWeights) input_dims.clear();
  if (form.is_weights() && form.cols > 0) input_dims.push_back(form.cols);
  const bool measured = form.use == TensorForm::Use::kStatistics, trained = trainable_ && !measured;
  const int rows = form.rows, cols = tensors[0].values.cols();
  const Stack stack{form, allocate(form.count * rows, cols),
                    trained ? allocate(form.count * rows, cols) : View(),
                    static_cast<int>(groups_.size())};
  for (int i = 0; i < form.count; ++i) {
    const View values = stack.values.row_range(i * rows, rows);
    const View gradient = trained ? stack.gradient.row_range(i * rows, rows) : View();
    device_.upload(values, tensors[i].values.view());
    tensors[i].values = Matrix();
    (measured ? statistics_ : groups_).push_back({form, &tensors[i], values, gradient, input_dims});
  }
  return stack;
}

SlopeStatistics Parameters::add_slopes(int units, int group) {
  slopes_.push_back({allocate(1, units + 1), allocate(1, units + 1), group});
  return slopes_.back();
}

}  // namespace buna
