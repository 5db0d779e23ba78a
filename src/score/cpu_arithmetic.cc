#include <algorithm>
#include <cmath>
#include <vector>

#include "matrix/cpu/scoring/inference.h"
#include "matrix/cpu_device.h"
#include "matrix/device_array.h"
#include "score/arithmetic.h"

namespace buna {
namespace {

// These keep the operands of a product in the level 2 cache.
constexpr int kBatchSize = 144;
constexpr int kBlockWords = 96;
static_assert(kBatchSize % PackedWeights::kPanel == 0);

class CpuArithmetic final : public Arithmetic {
 public:
  explicit CpuArithmetic(const Model& model)
      : model_(model),
        device_(make_cpu_device(1, CpuPrecision::kFp32, CpuPages::kSmall)),
        block_(*device_),
        scores_(*device_, kBlockWords, kBatchSize) {}

  Device& device() override { return *device_; }
  std::unique_lock<std::mutex> lock() override { return {}; }
  int batch_size() const override { return kBatchSize; }

  void affine(const PackedWeights& weights, ConstView x, bool accumulate, View out) override {
    cpu::apply_packed(x, weights, accumulate, out, scratch_);
  }

  void look_up(Span<const int32_t> words, View out) override {
    for (int r = 0; r < out.rows; ++r) model_.look_up_input(words[r], out.row(r));
  }

  void look_up_outputs(Span<const int32_t> words, View out) override {
    for (int r = 0; r < out.rows; ++r) model_.look_up_output(words[r], out.row(r));
  }

  // The outputs take the place of the weights, so that the table is read where it lies.
  void log_normalizers(ConstView outputs, float* out, View all_scores) override {
    if (const std::optional<PackedWeights>& weights = model_.output_weights) {
      return cpu::log_sums_of_products(outputs.col_range(0, weights->inputs), *weights, out,
                                       all_scores, scratch_);
    }
    const PackedWeights packed = pack_weights(outputs);
    std::vector<cpu::ExponentialSum> sums(outputs.rows);
    for (int32_t first = 1; first < model_.vocab_size();) {
      const ConstView words = words_from(first);
      const View scores = scores_.view().row_range(0, words.rows).col_range(0, outputs.rows);
      affine(packed, words, false, scores);
      cpu::add_exponentials(scores, sums.data());
      for (int r = 0; r < all_scores.rows; ++r) {
        for (int w = 0; w < words.rows; ++w) all_scores(r, first + w) = scores(w, r);
      }
      first += words.rows;
    }
    for (const cpu::ExponentialSum& sum : sums) *out++ = sum.logarithm();
  }

 private:
  ConstView words_from(int32_t first) {
    const WordVectors& vectors = model_.output_vectors();
    const int count = std::min(kBlockWords, model_.vocab_size() - first);
    if (!vectors.has_features() && !vectors.table.quantized() && model_.output_bias.empty()) {
      return vectors.table.view().row_range(first, count);
    }
    const View block = block_.resize(count, model_.output_width());
    for (int r = 0; r < count; ++r) model_.look_up_output(first + r, block.row(r));
    return block;
  }

  const Model& model_;
  std::unique_ptr<Device> device_;
  DeviceMatrix block_, scores_;
  cpu::ProductScratch scratch_;
};

}  // namespace

ArithmeticFactory cpu_arithmetic(const Model& model) {
  return [&model] { return std::make_unique<CpuArithmetic>(model); };
}

}  // namespace buna
