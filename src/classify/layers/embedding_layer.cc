// A lookup, or a bag of words: the lookup and the pooling are then one sparse product, and no row
// is made for a token.
#include "base/random.h"
#include "classify/layers/layer_makers.h"
#include "classify/layers/pooling.h"
#include "classify/layers/sparse_map.h"
#include "classify/layers/table.h"

namespace buna {
namespace {

struct EmbeddingOptions {
  int dim;
  Pooling pooling;
  bool binary;         // a bag holds each of its features once
  float word_dropout;  // the share of an output row's features that training leaves out
};

class EmbeddingLayer final : public ClassifierLayer {
 public:
  EmbeddingLayer(LayerContext& context, const EmbeddingOptions& options)
      : options_(options),
        input_(context.input()),
        shape_(pooled() ? pooled_shape(dense_shape(input_, options.dim))
                        : dense_shape(input_, options.dim)),
        table_(context.add_table("embedding", input_.dim, options.dim)),
        map_(context.device()) {}

  ValueShape output_shape() const override { return shape_; }

  void forward(const ClassifierPass& pass, const Value& input, Value& output) override {
    const std::vector<int32_t>& starts = input.layout.innermost();
    const int rows = pooled() ? static_cast<int>(starts.size()) - 1 : pass.batch.rows();
    table_.clear();
    last_entries_.clear();
    SparseMatrix& matrix = map_.begin();
    for (int r = 0; r < rows; ++r) {
      list_features(pass, pooled() ? starts[r] : r, pooled() ? starts[r + 1] : r + 1, matrix);
    }
    map_.upload();
    map_.apply(table_.fetch(), output.begin(rows));
    if (pooled()) output.layout = input.layout.degraded();
  }

  void backward(const ClassifierPass& /*pass*/, Value& /*input*/, const Value& output) override {
    map_.apply_transposed(output.gradient(), table_.gradient());
  }

 private:
  bool pooled() const { return options_.pooling != Pooling::kNone; }

  // Adds a row to `matrix` for the input's rows [begin, end), with an entry for each feature.
  void list_features(const ClassifierPass& pass, int begin, int end, SparseMatrix& matrix) {
    const int32_t first_entry = matrix.offsets.back();
    const float dropout = pass.training() ? options_.word_dropout : 0;
    const auto least_kept = static_cast<uint64_t>(dropout * 0x1p64);
    const uint64_t seed = mix(pass.seed, begin);
    const auto add = [&](int32_t feature, float weight) {
      if (least_kept > 0 && mix(seed, feature) < least_kept) return;
      const int32_t slot = table_.slot_of(feature);
      if (slot == static_cast<int32_t>(last_entries_.size())) last_entries_.push_back(-1);
      if (int32_t& entry = last_entries_[slot]; entry < first_entry) {
        entry = static_cast<int32_t>(matrix.columns.size());
        matrix.add(slot, weight);
      } else if (!options_.binary) {
        matrix.values[entry] += weight;
      }
    };

    if (input_.kind == ValueShape::Kind::kSparse) {
      const SparseMatrix& rows = pass.batch.sparse;
      for (int e = rows.offsets[begin]; e < rows.offsets[end]; ++e) {
        add(rows.columns[e], rows.values[e]);
      }
    } else {
      for (int r = begin; r < end; ++r) add(pass.batch.ids[r], 1);
    }
    matrix.end_row();
    const float scale = pooling_weight(options_.pooling, end - begin) / (1 - dropout);
    for (int e = first_entry; scale != 1 && e < matrix.offsets.back(); ++e) {
      matrix.values[e] *= scale;
    }
  }

  EmbeddingOptions options_;
  ValueShape input_, shape_;
  Table& table_;
  SparseMap map_;
  std::vector<int32_t> last_entries_;  // of each slot in the map
};

}  // namespace

std::unique_ptr<ClassifierLayer> make_embedding_layer(LayerContext& context) {
  Settings& settings = context.settings();
  const EmbeddingOptions options{
      settings.require_dim("dim"), take_pooling(settings, {"none", "sum", "mean", "sqrt"}),
      settings.take("binary", false), settings.take_proportion("word-dropout")};
  const ValueShape& input = context.input();
  if (input.kind == ValueShape::Kind::kDense) fail("the input must be ids or sparse rows");
  if (options.binary &&
      (options.pooling == Pooling::kNone || input.kind != ValueShape::Kind::kIds)) {
    fail("binary=true is for a bag of ids, which pool= makes");
  }
  return std::make_unique<EmbeddingLayer>(context, options);
}

}  // namespace buna
