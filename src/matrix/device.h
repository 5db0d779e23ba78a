// The interface between the algorithms, which are written once, and the hardware.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>

#include "matrix/classifier_operations.h"
#include "matrix/image_operations.h"
#include "matrix/learner_operations.h"
#include "matrix/transformer_operations.h"

namespace buna {

// All that a device computes. Each is plain data, so whatever records, replays, times or checks
// operations is written once. A back end declares its functions from this list too.
// clang-format off
#define BUNA_FOR_OPERATIONS(X) \
  X(Fill) X(Combine) X(Multiply) X(Scale) X(Broadcast) X(SumSquares) X(ColumnSums) X(Gemm) \
  X(SparseProduct) X(Activation) X(Backward<Activation>) X(SelfRepair) X(Dropout) \
  X(Lstm) X(Backward<Lstm>) X(LstmCell) X(LayerNorm) X(Backward<LayerNorm>) \
  X(Gru) X(Backward<Gru>) X(GruCell) X(RmsNorm) X(SelfGate) X(Rotation) X(TreeAttention) \
  X(TargetScores) X(OutputLayer) X(NaturalGradientScale) X(NaturalGradientUpdate) \
  X(LearnerStep) X(MaxChange) X(ApplyChange) \
  X(Squash) X(Backward<Squash>) X(CrowdedProduct) X(MaxPool) X(MaxPoolGradient) \
  X(PooledConvolutionGradient) X(LossLayer) X(Convolution) X(Backward<Convolution>) \
  X(ImagePooling) X(Backward<ImagePooling>) X(BatchNorm) X(Backward<BatchNorm>)
// clang-format on
#define BUNA_AND_COMMA(Op) Op,
using Operation = std::variant<BUNA_FOR_OPERATIONS(BUNA_AND_COMMA) FinishBackground>;
#undef BUNA_AND_COMMA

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

  // What callers may suit their work to. The CPU has none of it.
  struct Traits {
    bool steady_sizes = false;  // sizes are worth padding, so that they are aligned and come again
    bool tensor_cores = false;  // a product that may round is many times as fast as a precise one
    std::string card;           // the same in every process that has this card
    std::string software;       // the versions of all that computes on it
    std::string fast_paths;     // as BUNA_GPU_PATHS lists them
  };

  virtual ~Device() = default;

  const Traits& traits() const { return traits_; }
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
  // result, but a GPU may start such a run at the cost of one operation. It also starts neighbours
  // of one kind together, if they do not depend on each other.
  virtual void begin_step() {}
  virtual void end_step() {}

  virtual void run(const Operation& operation) = 0;

  // Shorthand for the commonest.
  void fill(View out, float value) { run(Fill{out, value}); }
  void combine(ConstView in, const int32_t* rows, float alpha, float beta, View out) {
    run(Combine{in, rows, alpha, beta, out});
  }
  void copy(ConstView in, View out) { combine(in, nullptr, 1, 0, out); }

 protected:
  Counters counters_;
  Traits traits_;
};

}  // namespace buna
