// The interface between the algorithms, which are written once, and the hardware.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "matrix/operations.h"
#include "matrix/view.h"

namespace buna {

class ClassifierOperations;
class ImageOperations;
struct LearnerStep;

// Operations run in the order of the calls, and may return before they finish. Only download() and
// synchronize() wait, and release(), and upload() when the device is far behind. An operation gives
// the same bits for the same arguments, and allocates only when it is larger than any before it.
// Empty views are allowed. One thread at a time may use a device.
class Device {
 public:
  struct Counters {
    // What a steady training step must not do.
    int64_t allocations = 0;
    int64_t waits = 0;

    int64_t bytes = 0, peak_bytes = 0;  // allocated, scratch included
    int64_t replayed_steps = 0;

    void add_allocation(size_t size) {
      ++allocations;
      bytes += static_cast<int64_t>(size);
      if (bytes > peak_bytes) peak_bytes = bytes;
    }
    void add_release(size_t size) { bytes -= static_cast<int64_t>(size); }
  };

  virtual ~Device() = default;

  virtual std::string description() const = 0;
  virtual Counters counters() const { return counters_; }
  // Floating-point operations a second in training, to an order of magnitude: a constant for each
  // kind of device, and not a measurement, so that what is chosen by it is the same in every run.
  virtual double nominal_speed() const = 0;

  // Zeroed memory, aligned to 64 bytes. Throws Error, with the size, when there is not enough.
  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* memory, size_t bytes) noexcept = 0;
  // The host memory may be reused as soon as upload() returns.
  virtual void upload(void* to, const void* from, size_t bytes) = 0;
  virtual void download(void* to, const void* from, size_t bytes) = 0;
  virtual void upload(View to, ConstView from) = 0;
  virtual void download(View to, ConstView from) = 0;
  virtual void synchronize() = 0;

  // These enclose operations that are likely to come again with the same arguments. They change no
  // result, but a device that replays steps starts such a run at the cost of one operation. It is
  // worth padding what varies for that device.
  virtual void begin_step() {}
  virtual void end_step() {}
  virtual bool replays_steps() const { return false; }
  // Later operations come after those that were left to run in the background.
  virtual void finish_background() {}

  virtual void fill(View out, float value) = 0;
  // out(i) = alpha * in(rows[i]) + beta * out(i). Null rows mean row i, and then `out` may be `in`.
  // With beta 0, out is not read.
  virtual void combine(ConstView in, const int32_t* rows, float alpha, float beta, View out) = 0;
  // out = alpha * a * b, element by element.
  virtual void multiply(ConstView a, ConstView b, float alpha, View out) = 0;
  // out *= *factor.
  virtual void scale(View out, const float* factor) = 0;
  // out(r, c) = column(c, 0).
  virtual void broadcast(ConstView column, View out) = 0;
  // *total = beta * *total + alpha * |in|^2, accurate to single precision for any size. With beta
  // 0, *total is not read.
  virtual void sum_squares(ConstView in, double alpha, double beta, double* total) = 0;
  virtual void column_sums(const ColumnSums& op) = 0;
  virtual void gemm(const Gemm& op) = 0;
  virtual void sparse_product(const SparseProduct& op) = 0;

  virtual void activation_forward(const Activation& op) = 0;
  virtual void activation_backward(const Activation& op) = 0;
  virtual void self_repair(const SelfRepair& op) = 0;
  virtual void dropout(const Dropout& op) = 0;
  virtual void lstm_forward(const Lstm& op) = 0;
  virtual void lstm_backward(const Lstm& op) = 0;

  // scores[p] = outputs(p) . words(targets[p]).
  virtual void target_scores(ConstView outputs, ConstView words, const int32_t* targets,
                             float* scores) = 0;
  virtual void output_layer(const OutputLayer& op) = 0;

  virtual void natural_gradient_scale(const NaturalGradientScale& op) = 0;
  virtual void natural_gradient_update(const NaturalGradientUpdate& op) = 0;
  virtual void learner_step(const LearnerStep& op) = 0;
  virtual void max_change(const MaxChange& op) = 0;
  // values(rows[i]) += *factor * change(i), for distinct rows; null rows mean row i. A factor of 0
  // marks a change that is not finite: the values stay and the change is zeroed.
  virtual void apply_change(View change, const float* factor, const int32_t* rows, View values) = 0;

  // What only classifiers need. These run in order with the operations above. Ask for them at each
  // use, as that ends a replayed step.
  virtual ClassifierOperations& classifier_operations() = 0;
  virtual ImageOperations& image_operations() = 0;

  void copy(ConstView in, View out) { combine(in, nullptr, 1, 0, out); }

 protected:
  Counters counters_;
};

}  // namespace buna
