#include "classify/layers/layer_makers.h"
#include "classify/layers/sparse_map.h"

namespace buna {
namespace {

// The weights are inputs x outputs, so that a sparse input picks rows of them.
class DenseLayer final : public ClassifierLayer {
 public:
  DenseLayer(LayerContext& context, int inputs, int outputs)
      : device_(context.device()),
        shape_(dense_shape(context.input(), outputs)),
        sparse_(context.input().kind == ValueShape::Kind::kSparse),
        weights_(context.add_weights("weights", inputs, outputs, inputs, outputs)),
        bias_(context.add_bias(outputs)),
        sparse_input_(device_) {}

  ValueShape output_shape() const override { return shape_; }

  void forward(const ClassifierPass& pass, const Value& input, Value& output) override {
    const View out = output.begin(sparse_ ? pass.batch.rows() : input.values().rows);
    add_row(device_, bias_.values, 0, out);
    if (sparse_) {
      sparse_input_.upload(pass.batch.sparse);
      sparse_input_.apply(weights_.values, out, 1);
    } else {
      device_.run(Gemm{input.values(), false, weights_.values, false, out, 1, 1});
    }
  }

  void backward(const ClassifierPass& /*pass*/, Value& input, const Value& output) override {
    const ConstView gradient = output.gradient();
    device_.run(ColumnSums{Summand::kValue, gradient, bias_.gradient});
    if (sparse_) return sparse_input_.apply_transposed(gradient, weights_.gradient);
    device_.run(Gemm{input.values(), true, gradient, false, weights_.gradient});
    if (!input.needs_gradient()) return;
    const auto [share, beta] = input.gradient_share();
    device_.run(Gemm{gradient, false, weights_.values, true, share, 1, beta});
  }

 private:
  Device& device_;
  ValueShape shape_;
  bool sparse_;
  Weights weights_, bias_;
  SparseMap sparse_input_;
};

}  // namespace

std::unique_ptr<ClassifierLayer> make_dense_layer(LayerContext& context) {
  if (context.input().kind == ValueShape::Kind::kIds) {
    fail("the input is ids; put an embedding-layer first");
  }
  return std::make_unique<DenseLayer>(context, context.input().dim,
                                      context.settings().require_dim("dim"));
}

}  // namespace buna
