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
  DeviceModel(const PackedModel& model, Device& on)
      : device(on),
        words(on, model.embedding.vocab_size(), model.embedding.table.cols),
        scores(on),
        word_ids(on, kDeviceBatchSize),
        log_normalizers(on, kDeviceBatchSize) {
    for (const PackedWeights* weights : model.network.weights()) {
      add(weights, unpack(*weights).view());
    }
    for (const PackedLayer& layer : model.network.layers) {
      if (!layer.recurrence) continue;
      const int cells = layer.recurrence->cells();
      add(&layer.recurrence->peepholes, {layer.recurrence->peepholes.data(), 3, cells, cells});
    }
    const View all = words.view();
    for (int first = 0; first < all.rows; first += kUploadWords) {
      Matrix block(std::min(kUploadWords, all.rows - first), all.cols);
      model.embedding.look_up(first, block.view());
      device.upload(all.row_range(first, block.rows()), block.view());
    }
  }

  // The copy of some PackedWeights or peepholes.
  ConstView copy_of(const void* original) const { return copies_.at(original).view(); }

  Device& device;
  std::mutex mutex;
  DeviceMatrix words, scores;
  DeviceArray<int32_t> word_ids;
  DeviceArray<float> log_normalizers;

 private:
  void add(const void* original, ConstView values) {
    copies_.try_emplace(original, device, values);
  }

  std::unordered_map<const void*, DeviceMatrix> copies_;
};

class DeviceArithmetic final : public Arithmetic {
 public:
  explicit DeviceArithmetic(DeviceModel& model) : model_(model) {}

  Device& device() override { return model_.device; }
  std::unique_lock<std::mutex> lock() override { return std::unique_lock(model_.mutex); }
  int batch_size() const override { return kDeviceBatchSize; }

  void affine(const PackedWeights& weights, ConstView x, View out) override {
    const ConstView values = model_.copy_of(&weights);
    device().run(Broadcast{values.col_range(x.cols, 1), out});
    if (x.cols > 0)
      device().run(Gemm{x, false, values.col_range(0, x.cols), true, out, 1, 1, true});
  }

  void lstm_step(const PackedRecurrence& recurrence, Lstm op) override {
    op.recurrent_weights =
        model_.copy_of(&recurrence.weights).col_range(0, recurrence.weights.inputs);
    op.peepholes = model_.copy_of(&recurrence.peepholes);
    if (recurrence.projection) op.projection = model_.copy_of(&*recurrence.projection);
    device().run(op);
  }

  void look_up(Span<const int32_t> words, View out) override {
    model_.word_ids.upload(words);
    device().combine(model_.words.view(), model_.word_ids.data(), 1, 0, out);
  }

  void log_normalizers(ConstView outputs, float* out, View scores) override {
    OutputLayer op;
    op.outputs = outputs;
    op.words = model_.words.view().row_range(1, model_.words.view().rows - 1);
    op.log_normalizers = model_.log_normalizers.data();
    device().run(op);
    device().download(out, op.log_normalizers, outputs.rows * sizeof(float));
    if (scores.empty()) return;
    const View products = model_.scores.resize(scores.rows, scores.cols);
    device().run(Gemm{outputs, false, model_.words.view(), true, products, 1, 0, true});
    device().download(scores, products);
  }

 private:
  DeviceModel& model_;
};

}  // namespace

ArithmeticFactory device_arithmetic(const PackedModel& model, Device& device) {
  return [shared = std::make_shared<DeviceModel>(model, device)] {
    return std::make_unique<DeviceArithmetic>(*shared);
  };
}

}  // namespace buna
