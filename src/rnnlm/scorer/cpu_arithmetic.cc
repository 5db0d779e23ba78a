#include <algorithm>

#include "matrix/cpu/inference.h"
#include "matrix/cpu_device.h"
#include "matrix/device_array.h"
#include "rnnlm/scorer/arithmetic.h"

namespace buna {
namespace {

// These keep the operands of a product in the level 2 cache.
constexpr int kBatchSize = 120;
constexpr int kBlockWords = 512;

class CpuArithmetic final : public Arithmetic {
 public:
  explicit CpuArithmetic(const PackedEmbedding& embedding)
      : embedding_(embedding), device_(make_cpu_device(1)), block_(*device_) {}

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
    device_->scale(earlier, &recurrence.recurrent_scale);
    cpu::apply_packed(earlier, recurrence.weights, true, op.gates, scratch_);
    op.peepholes = {recurrence.peepholes.data(), 3, recurrence.cells(), recurrence.cells()};
    cpu::lstm_cells(op, recurrence.projection ? op.hidden : outputs);
    if (recurrence.projection) affine(*recurrence.projection, op.hidden, outputs);
  }

  void look_up(Span<const int32_t> words, View out) override {
    for (int r = 0; r < out.rows; ++r) embedding_.look_up(words[r], out.row(r));
  }

  ConstView words_from(int32_t first) override {
    const PackedTable& table = embedding_.table;
    const int count = std::min(kBlockWords, embedding_.vocab_size() - first);
    if (!embedding_.has_features() && !table.quantized())
      return table.view().row_range(first, count);
    embedding_.look_up(first, block_.resize(count, table.cols));
    return block_.view();
  }

 private:
  const PackedEmbedding& embedding_;
  std::unique_ptr<Device> device_;
  DeviceMatrix block_;
  cpu::QuantizedRows scratch_;
};

}  // namespace

ArithmeticFactory cpu_arithmetic(const PackedModel& model) {
  return [&model] { return std::make_unique<CpuArithmetic>(model.embedding); };
}

}  // namespace buna
