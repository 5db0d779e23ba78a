#include <algorithm>
#include <unordered_map>
#include <utility>

#include "matrix/device_array.h"
#include "score/arithmetic.h"

namespace buna {
namespace {

constexpr int kDeviceBatchSize = 2048;
constexpr int kUploadWords = 4096;

// A model's parameters on a device.
class DeviceModel {
 public:
  DeviceModel(const Model& model, Device& on)
      : device(on),
        scores(on),
        word_ids(on, kDeviceBatchSize),
        log_normalizers(on, kDeviceBatchSize),
        vocab_size_(model.vocab_size()),
        inputs_(on, model.input_count(), model.embedding.table.cols),
        own_outputs_(on) {
    for (const Tensor* tensor : model.network.tensors()) {
      for (const PackedWeights& piece : tensor->pieces) {
        copies_.try_emplace(&piece, device, unpack(piece).view());
      }
    }
    fill(inputs(), [&](int32_t input, float* out) { model.look_up_input(input, out); });
    if (!model.output_table && model.output_width() == inputs().cols) return;
    fill(own_outputs_.resize(model.vocab_size(), model.output_width()),
         [&](int32_t word, float* out) { model.look_up_output(word, out); });
  }

  ConstView copy_of(const PackedWeights& weights) const { return copies_.at(&weights).view(); }
  View inputs() const { return inputs_.view(); }
  ConstView outputs() const {
    return own_outputs_.view().empty() ? inputs().row_range(0, vocab_size_) : own_outputs_.view();
  }

  Device& device;
  std::mutex mutex;
  DeviceMatrix scores;
  DeviceArray<int32_t> word_ids;
  DeviceArray<float> log_normalizers;

 private:
  template <typename LookUp>
  void fill(View table, const LookUp& look_up) {
    for (int first = 0; first < table.rows; first += kUploadWords) {
      Matrix block(std::min(kUploadWords, table.rows - first), table.cols);
      for (int r = 0; r < block.rows(); ++r) look_up(first + r, block.row(r));
      device.upload(table.row_range(first, block.rows()), block.view());
    }
  }

  int vocab_size_;
  DeviceMatrix inputs_, own_outputs_;
  std::unordered_map<const PackedWeights*, DeviceMatrix> copies_;
};

class DeviceArithmetic final : public Arithmetic {
 public:
  explicit DeviceArithmetic(DeviceModel& model) : model_(model) {}

  Device& device() override { return model_.device; }
  std::unique_lock<std::mutex> lock() override { return std::unique_lock(model_.mutex); }
  int batch_size() const override { return kDeviceBatchSize; }

  void affine(const PackedWeights& weights, ConstView x, bool accumulate, View out) override {
    const ConstView values = model_.copy_of(weights);
    if (!accumulate) device().run(Broadcast{values.col_range(x.cols, 1), out});
    if (x.cols > 0)
      device().run(Gemm{x, false, values.col_range(0, x.cols), true, out, 1, 1, true});
  }

  void look_up(Span<const int32_t> words, View out) override {
    gather(model_.inputs(), words, out);
  }
  void look_up_outputs(Span<const int32_t> words, View out) override {
    gather(model_.outputs(), words, out);
  }

  void log_normalizers(ConstView outputs, float* out, View scores) override {
    OutputLayer op;
    op.outputs = outputs;
    op.words = model_.outputs().row_range(1, model_.outputs().rows - 1);
    op.log_normalizers = model_.log_normalizers.data();
    device().run(op);
    device().download(out, op.log_normalizers, outputs.rows * sizeof(float));
    if (scores.empty()) return;
    const View products = model_.scores.resize(scores.rows, scores.cols);
    device().run(Gemm{outputs, false, model_.outputs(), true, products, 1, 0, true});
    device().download(scores, products);
  }

 private:
  void gather(ConstView table, Span<const int32_t> words, View out) {
    model_.word_ids.upload(words);
    device().combine(table, model_.word_ids.data(), 1, 0, out);
  }

  DeviceModel& model_;
};

}  // namespace

ArithmeticFactory device_arithmetic(const Model& model, Device& device) {
  return [shared = std::make_shared<DeviceModel>(model, device)] {
    return std::make_unique<DeviceArithmetic>(*shared);
  };
}

}  // namespace buna
