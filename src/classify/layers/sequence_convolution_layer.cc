// Each row is multiplied once by the filters of every place in the window, and a position then adds
// up its neighbours' products. So the windows are never laid out, and with an embedding of its own
// the layer multiplies each of a minibatch's words once, however often it occurs.
#include <algorithm>

#include "classify/layers/layer_makers.h"
#include "classify/layers/pooling.h"
#include "classify/layers/sparse_map.h"
#include "classify/layers/table.h"
#include "nnet/network.h"

namespace buna {
namespace {

class SequenceConvolutionLayer final : public ClassifierLayer {
 public:
  // With `embeds`, the input is ids, and `inputs` is the embedding's dimension.
  SequenceConvolutionLayer(LayerContext& context, bool embeds, int inputs, int outputs, int width,
                           bool pooled)
      : device_(context.device()),
        width_(width),
        pooled_(pooled),
        shape_(pooled ? pooled_shape(dense_shape(context.input(), outputs))
                      : dense_shape(context.input(), outputs)),
        table_(embeds ? &context.add_table("embedding", context.input().dim, inputs) : nullptr),
        filters_(context.add_weights("weights", width * outputs, inputs, width * inputs, outputs)),
        bias_(context.add_bias(outputs)),
        windows_(device_),
        products_(device_),
        starts_(device_),
        winners_(device_) {}

  ValueShape output_shape() const override { return shape_; }

  void forward(const ClassifierPass& pass, const Value& input, Value& output) override {
    const std::vector<int32_t>& starts = input.layout.innermost();
    find_rows(pass, input);
    list_windows(starts);
    products_.resize(static_cast<size_t>(rows_.rows) * filters_.values.rows);
    device_.run(Gemm{rows_, false, filters_.values, true, products(width_)});
    if (pooled_) {
      const View out = output.begin(static_cast<int>(starts.size()) - 1);
      output.layout = input.layout.degraded();
      starts_.upload(starts);
      winners_.resize(out.size());
      device_.run(MaxPool{products(1), starts_.data(), out, winners_.data(), windows_.view()});
    } else {
      windows_.apply(products(1), output.begin(starts.back()));
    }
    add_row(device_, bias_.values, 1, output.values());
  }

  void backward(const ClassifierPass& /*pass*/, Value& input, const Value& output) override {
    const ConstView gradient = output.gradient();
    const auto [share, beta] = table_                   ? Value::Share{table_->gradient(), 0}
                               : input.needs_gradient() ? input.gradient_share()
                                                        : Value::Share{};
    device_.run(ColumnSums{Summand::kValue, gradient, bias_.gradient});
    if (pooled_) {
      return device_.run(PooledConvolutionGradient{gradient, winners_.data(), windows_.view(),
                                                   rows_, filters_.values, filters_.gradient, share,
                                                   beta});
    }
    windows_.apply_transposed(gradient, products(1));
    device_.run(Gemm{products(width_), true, rows_, false, filters_.gradient});
    if (!share.empty()) {
      device_.run(Gemm{products(width_), false, filters_.values, false, share, 1, beta});
    }
  }

 private:
  void find_rows(const ClassifierPass& pass, const Value& input) {
    if (table_) {
      table_->clear();
      slots_.clear();
      for (const int32_t id : pass.batch.ids) slots_.push_back(table_->slot_of(id));
    }
    rows_ = table_ ? table_->fetch() : input.values();
  }

  // Places beyond a sequence's ends are zeros, and so are left out.
  void list_windows(const std::vector<int32_t>& starts) {
    SparseMatrix& matrix = windows_.begin();
    for (size_t s = 0; s + 1 < starts.size(); ++s) {
      for (int position = starts[s]; position < starts[s + 1]; ++position) {
        const int left = position - width_ / 2;
        const int end = std::min(left + width_, starts[s + 1]);
        for (int r = std::max(left, starts[s]); r < end; ++r) {
          matrix.columns.push_back((table_ ? slots_[r] : r) * width_ + r - left);
        }
        matrix.end_row();
      }
    }
    matrix.values.assign(matrix.columns.size(), 1);
    windows_.upload();
  }

  // With the products of so many places of the window in a row.
  View products(int places) const {
    const int cols = places * shape_.dim;
    return {products_.data(), rows_.rows * (width_ / places), cols, cols};
  }

  Device& device_;
  int width_;
  bool pooled_;
  ValueShape shape_;
  Table* table_;
  Weights filters_, bias_;      // a block of filters for each place in the window
  std::vector<int32_t> slots_;  // of each position's word
  ConstView rows_;
  SparseMap windows_;
  DeviceArray<float> products_;
  DeviceArray<int32_t> starts_, winners_;
};

}  // namespace

std::unique_ptr<ClassifierLayer> make_sequence_convolution_layer(LayerContext& context) {
  constexpr int kWidest = 100;
  Settings& settings = context.settings();
  const ValueShape& input = context.input();
  if (input.levels == 0 || input.kind == ValueShape::Kind::kSparse) {
    fail("the input must be sequences of ids or of dense rows");
  }
  const bool embeds = input.kind == ValueShape::Kind::kIds;
  const int inputs = embeds ? settings.require_dim("embedding-dim") : input.dim;
  if (inputs > Network::kMaxDim) {
    fail("the input dimension is {}, but must be at most {}", inputs, Network::kMaxDim);
  }
  const int outputs = settings.require_dim("dim"), width = settings.take("width", 3);
  if (width < 1 || width > kWidest) fail("width must be from 1 to {}", kWidest);
  const bool pooled = take_pooling(settings, {"none", "max"}) == Pooling::kMax;
  return std::make_unique<SequenceConvolutionLayer>(context, embeds, inputs, outputs, width,
                                                    pooled);
}

}  // namespace buna
