#include "learn/natural_gradient.h"

namespace buna {

NaturalGradient::NaturalGradient(Device& device, const std::vector<ParameterGroup>& groups)
    : device_(device), groups_(groups), sides_(groups.size()), work_(device), products_(device) {
  for (size_t g = 0; g < groups.size(); ++g) {
    const Tensor& settings = *groups[g].settings;
    const bool frozen = settings.learning_rate_factor == 0 && settings.learning_rate == 0;
    if (!settings.natural_gradient || settings.is_gradient || frozen) continue;
    const NaturalGradientSpec& spec = *settings.natural_gradient;
    PreconditionerOptions options{spec.rank_in, spec.update_period, spec.alpha,
                                  spec.num_samples_history};
    sides_[g].columns.emplace(device, groups[g].values.cols, options);
    if (!groups[g].form.is_weights()) continue;
    options.rank = spec.rank_out;
    sides_[g].rows.emplace(device, groups[g].values.rows, options);
  }
}

void NaturalGradient::start_updates() {
  for (auto& [columns, rows] : sides_) {
    if (columns) columns->start_update();
    if (rows) rows->start_update();
  }
}

TrainingState NaturalGradient::state() {
  TrainingState state;
  for (size_t g = 0; g < sides_.size(); ++g) {
    auto& [columns, rows] = sides_[g];
    if (columns) state.add(groups_[g].settings->name + "/columns/", columns->state());
    if (rows) state.add(groups_[g].settings->name + "/rows/", rows->state());
  }
  return state;
}

void NaturalGradient::gradient_ready(int group, const Spliced& input, ConstView output_gradient) {
  using Side = Preconditioner::Side;
  auto& [columns, rows] = sides_[group];
  if (!columns) return;
  const View gradient = groups_[group].gradient;
  switch (groups_[group].form.use) {
    case TensorForm::Use::kInputWeights:
    case TensorForm::Use::kWeights:
      columns->apply(input, Side::kColumns, gradient, frozen_, work_);
      return rows->apply(single_.assign(output_gradient), Side::kRows, gradient, frozen_, work_);
    case TensorForm::Use::kScales: {
      const View products = products_.resize(output_gradient.rows, output_gradient.cols);
      const auto& [values, scale] = input.pieces.front();
      device_.run(Multiply{values, output_gradient, scale, products});
      return columns->apply(single_.assign(products), Side::kColumns, gradient, frozen_, work_);
    }
    default:
      return columns->apply(single_.assign(gradient), Side::kColumns, gradient, frozen_, work_);
  }
}

}  // namespace buna
