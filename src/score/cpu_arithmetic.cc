#include <algorithm>
#include <cmath>
#include <vector>

#include "matrix/cpu/inference.h"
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
  explicit CpuArithmetic(const PackedEmbedding& embedding)
      : embedding_(embedding),
        device_(make_cpu_device(1)),
        block_(*device_),
        scores_(*device_, kBlockWords, kBatchSize) {}

  Device& device() override { return *device_; }
  std::unique_lock<std::mutex> lock() override { return {}; }
  int batch_size() const override { return kBatchSize; }

  void affine(const PackedWeights& weights, ConstView x, View out) override {
    cpu::apply_packed(x, weights, false, out, scratch_);
  }

  void lstm_step(const PackedRecurrence& recurrence, Lstm op) override {
    const View earlier =
        op.outputs.row_range(0, op.sequences).col_range(0, recurrence.weights.inputs);
    const View outputs = op.outputs.row_range(op.sequences, op.sequences);
    device_->run(Scale{earlier, &recurrence.recurrent_scale});
    cpu::apply_packed(earlier, recurrence.weights, true, op.gates, scratch_);
    op.peepholes = {recurrence.peepholes.data(), 3, recurrence.cells(), recurrence.cells()};
    cpu::lstm_cells(op, recurrence.projection ? op.hidden : outputs);
    if (recurrence.projection) affine(*recurrence.projection, op.hidden, outputs);
  }

  void look_up(Span<const int32_t> words, View out) override {
    for (int r = 0; r < out.rows; ++r) embedding_.look_up(words[r], out.row(r));
  }

  // The outputs take the place of the weights, so that the embedding is read where it lies.
  void log_normalizers(ConstView outputs, float* out, View all_scores) override {
    const PackedWeights packed = pack_weights(outputs);
    std::vector<cpu::ExponentialSum> sums(outputs.rows);
    for (int32_t first = 1; first < embedding_.vocab_size();) {
      const ConstView words = words_from(first);
      const View scores = scores_.view().row_range(0, words.rows).col_range(0, outputs.rows);
      affine(packed, words, scores);
      cpu::add_exponentials(scores, sums.data());
      for (int r = 0; r < all_scores.rows; ++r) {
        for (int w = 0; w < words.rows; ++w) all_scores(r, first + w) = scores(w, r);
      }
      first += words.rows;
    }
    for (const cpu::ExponentialSum& sum : sums) {
      *out++ = static_cast<float>(sum.largest + std::log(sum.scaled));
    }
  }

 private:
  ConstView words_from(int32_t first) {
    const PackedTable& table = embedding_.table;
    const int count = std::min(kBlockWords, embedding_.vocab_size() - first);
    if (!embedding_.has_features() && !table.quantized())
      return table.view().row_range(first, count);
    embedding_.look_up(first, block_.resize(count, table.cols));
    return block_.view();
  }

  const PackedEmbedding& embedding_;
  std::unique_ptr<Device> device_;
  DeviceMatrix block_, scores_;
  cpu::QuantizedRows scratch_;
};

}  // namespace

ArithmeticFactory cpu_arithmetic(const PackedModel& model) {
  return [&model] { return std::make_unique<CpuArithmetic>(model.embedding); };
}

}  // namespace buna
