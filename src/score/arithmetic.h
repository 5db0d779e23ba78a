// The operations of scoring that read the model's weights and tables, which the CPU keeps packed
// and a GPU as plain matrices. Everything else goes through device().
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "matrix/device.h"
#include "rnnlm/model.h"

namespace buna {

// Each Scorer has its own. Views are in the device's memory, and lists of words in the host's.
class Arithmetic {
 public:
  virtual ~Arithmetic() = default;

  virtual Device& device() = 0;
  // To be held while the device is in use, as other threads may share it.
  virtual std::unique_lock<std::mutex> lock() = 0;
  // How many rows to work on at once.
  virtual int batch_size() const = 0;

  // out = x * weights' + bias. With `accumulate` it is added, and the bias must be zero.
  virtual void affine(const PackedWeights& weights, ConstView x, bool accumulate, View out) = 0;
  // As Model::look_up_input() and look_up_output().
  virtual void look_up(Span<const int32_t> words, View out) = 0;
  virtual void look_up_outputs(Span<const int32_t> words, View out) = 0;
  // For each row of `outputs`, which has Model::output_width(), log Z over all words but <eps>.
  // `out` is in host memory. Unless it is empty, `scores`, in host memory too, gets the terms of
  // each sum: a column for each word id, of which that of <eps> is undefined.
  virtual void log_normalizers(ConstView outputs, float* out, View scores) = 0;
};

// Threads may call one at the same time. The model, whose network is packed, must outlive it and
// what it makes.
using ArithmeticFactory = std::function<std::unique_ptr<Arithmetic>()>;

// Each computes on the thread that calls it.
ArithmeticFactory cpu_arithmetic(const Model& model);
// Copies the model to `device`, in single precision. They take turns with it.
ArithmeticFactory device_arithmetic(const Model& model, Device& device);

}  // namespace buna
