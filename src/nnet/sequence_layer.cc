#include "nnet/sequence_layer.h"

#include <utility>

namespace buna {
namespace {

// Those of its form's own that are neither the input's nor the bias.
View own_columns(View all, const TensorForm& form) {
  return all.col_range(all.cols - form.cols - (form.bias ? 1 : 0), form.cols);
}

}  // namespace

SequenceLayer::SequenceLayer(SequenceParts&& parts)
    : device_(parts.device),
      parameters_(parts.parameters),
      output_(parts.output),
      seed_(parts.seed),
      input_(std::move(parts.input)),
      regularizers_(parts.layer.regularizers),
      dropped_weights_(device_) {
  const LayerShape shape = parts.layer.kind->shape(input_.dim());
  for_each_form(parts.layer, shape, [&](const TensorForm& form, Span<Tensor> tensors) {
    tensors_.push_back(parameters_.add(tensors, form, input_.part_dims()));
  });
  output_.keep_history(shape.delay);
  weighs_input_ = shape.weighs_input();
  x_.ones = weighs_input_ && shape.forms.front().bias;
}

void SequenceLayer::add_penalties() {
  const ConstView output = output_.values();
  const View gradient = output_.gradient();
  const float per_unit = 2.F / static_cast<float>(output.cols);
  if (const float alpha = regularizers_.activation_penalty * per_unit; alpha != 0) {
    device_.combine(output, nullptr, -alpha, 1, gradient);
  }
  if (const float beta = regularizers_.temporal_penalty * per_unit; beta != 0) {
    const int sequences = output_.shape().sequences, rows = output.rows - sequences;
    for (const int self : {0, sequences}) {
      const View to = gradient.row_range(self, rows);
      device_.combine(output.row_range(self, rows), nullptr, -beta, 1, to);
      device_.combine(output.row_range(sequences - self, rows), nullptr, beta, 1, to);
    }
  }
}

void SequenceLayer::read_input(View out) {
  if (!weighs_input_) return input_.copy_to(out);
  input_.gather(x_);
  apply_weights(device_, x_, tensors_.front().values, out);
}

void SequenceLayer::differentiate_input(const ForwardPass& pass, ConstView gradient,
                                        GradientObserver& observer, Spliced::Piece recurrent) {
  if (!weighs_input_) return input_.add_gradient(gradient);
  input_.add_gradient_through(gradient, tensors_.front().values);
  if (recurrent.values.cols > 0) x_.pieces.push_back(recurrent);
  differentiate_weights(pass, 0, x_, gradient, observer);
}

void SequenceLayer::differentiate_weights(const ForwardPass& pass, int form, const Spliced& x,
                                          ConstView gradient, GradientObserver& observer) {
  const Parameters::Stack& stack = tensors_[form];
  outer_products(device_, gradient, x, stack.gradient);
  if (form == recurrent_form_ && drops_weights(pass)) {
    const View own = own_columns(stack.gradient, stack.form);
    drop_weights(pass, own, own);
  }
  for (int i = 0, rows = stack.form.rows; i < stack.form.count; ++i) {
    observer.gradient_ready(stack.first_group + i, x, gradient.col_range(i * rows, rows));
  }
}

ConstView SequenceLayer::recurrent_weights(const ForwardPass& pass, int form) {
  recurrent_form_ = form;
  const ConstView weights = own_columns(tensors_[form].values, tensors_[form].form);
  if (!drops_weights(pass)) return weights;
  drop_weights(pass, weights, dropped_weights_.resize(weights.rows, weights.cols));
  return dropped_weights_.view();
}

bool SequenceLayer::drops_weights(const ForwardPass& pass) const {
  return pass.step && regularizers_.weight_dropout > 0;
}

void SequenceLayer::drop_weights(const ForwardPass& pass, ConstView in, View out) {
  device_.run(Dropout{in, out, 1, DropoutMask::kPerElement, regularizers_.weight_dropout, true,
                      pass.step, seed_});
}

}  // namespace buna
