// Runs a layer of the language models, such as an LSTM, on ragged sequences. Those layers take a
// rectangle of steps by sequences, so the rows are dealt into one, longest sequence first, and
// gathered again. The padding comes after each sequence's end, where it changes nothing.
#include <algorithm>
#include <numeric>

#include "classify/layers/layer_makers.h"
#include "classify/layers/sparse_map.h"
#include "nnet/config/xconfig.h"
#include "nnet/sequence_executor.h"

namespace buna {
namespace {

class LanguageModelLayer final : public ClassifierLayer {
 public:
  LanguageModelLayer(LayerContext& context, Network spec, bool recurrent, bool reverse)
      : network_(context.add_network(std::move(spec))),
        shape_(dense_shape(context.input(), network_.output_dim())),
        recurrent_(recurrent),
        reverse_(reverse),
        gather_(context.device()) {}

  ValueShape output_shape() const override { return shape_; }
  bool pads() const override { return recurrent_; }

  void forward(const ClassifierPass& pass, const Value& input, Value& output) override {
    const View out = output.begin(input.values().rows);
    const BatchShape shape = place_rows(input.layout, out.rows);
    gather_.apply_transposed(input.values(), network_.begin({shape, false, pass.step}));
    gather_.apply(network_.forward(), out);
  }

  void backward(const ClassifierPass& /*pass*/, Value& input, const Value& output) override {
    gather_.apply_transposed(output.gradient(), network_.output_gradient());
    const ConstView gradient = network_.backward(nullptr);
    if (!input.needs_gradient()) return;
    const auto [share, beta] = input.gradient_share();
    gather_.apply(gradient, share, beta);
  }

 private:
  BatchShape place_rows(const SequenceLayout& layout, int rows) {
    // Without a recurrence the rows may as well be one sequence.
    const std::vector<int32_t> starts =
        recurrent_ ? layout.innermost() : std::vector<int32_t>{0, rows};
    const auto length = [&](int sequence) { return starts[sequence + 1] - starts[sequence]; };
    std::vector<int> order(starts.empty() ? 0 : starts.size() - 1);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return length(a) > length(b); });
    const BatchShape shape{std::max(order.empty() ? 0 : length(order.front()), 1),
                           std::max(static_cast<int>(order.size()), 1)};
    if (int64_t{shape.steps} * shape.sequences > INT32_MAX / 2) {
      fail("{} sequences of up to {} steps are too many for a minibatch", shape.sequences,
           shape.steps);
    }
    SparseMatrix& matrix = gather_.begin();
    for (int r = 0; r < rows; ++r) {
      matrix.add(0, 1);
      matrix.end_row();
    }
    for (int n = 0; n < static_cast<int>(order.size()); ++n) {
      for (int step = 0, steps = length(order[n]); step < steps; ++step) {
        const int row = starts[order[n]] + (reverse_ ? steps - 1 - step : step);
        matrix.columns[row] = step * shape.sequences + n;
      }
    }
    gather_.upload();
    return shape;
  }

  SequenceExecutor& network_;
  ValueShape shape_;
  bool recurrent_, reverse_;
  SparseMap gather_;  // from the rectangle to the rows
};

}  // namespace

std::unique_ptr<ClassifierLayer> make_language_model_layer(LayerContext& context) {
  Network spec =
      parse_xconfig_layer(context.type(), context.settings(), context.name(), context.input().dim,
                          context.seed(), context.most_parameters());
  const bool recurrent = spec.shape(spec.layers.front()).is_recurrent();
  if (recurrent && context.input().levels == 0) fail("the input must be sequences");
  if (recurrent && spec.layers.size() > 1) {  // which would see the padding
    fail("give what follows the recurrence of a {} a line of its own", context.type());
  }
  const bool reverse = recurrent && context.settings().take("reverse", false);
  return std::make_unique<LanguageModelLayer>(context, std::move(spec), recurrent, reverse);
}

}  // namespace buna
