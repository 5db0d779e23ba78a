// The Device. Its operations are in kernels/, but for products.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "cudamatrix/cuda/blas.h"
#include "cudamatrix/cuda/joining.h"
#include "cudamatrix/cuda/uploader.h"
#include "matrix/device_array.h"
#include "matrix/image_math.h"

namespace buna::gpu {

struct StageGradients;

// Apart from the transfers, an operation only queues work, and what it queues depends only on its
// arguments. So it can be captured in a graph once the scratch arrays have stopped growing.
class BackEnd final : public Device {
 public:
  BackEnd(std::shared_ptr<const Card> card, GpuPrecision precision, GpuPaths paths);
  const Stream& stream() const { return stream_; }
  // Once this changes, a graph captured earlier may name scratch that is gone.
  int64_t releases() const { return releases_; }
  std::string description() const override;
  double nominal_speed() const override;
  void* allocate(size_t bytes) override;
  void release(void* memory, size_t bytes) noexcept override;
  void upload(void* to, const void* from, size_t bytes) override;
  void upload(View to, ConstView from) override;
  void download(void* to, const void* from, size_t bytes) override;
  void download(View to, ConstView from) override;
  void synchronize() override;
  void begin_step() override;
  void end_step() override { perform(FinishBackground()); }
  void run(const Operation& operation) override { run_all({&operation, 1}); }
  // Joins the neighbours that it can.
  void run_all(Span<const Operation> operations);
  // After a capture has failed: what it was given was never queued.
  void forget_step();

  // These are public since nvcc wants that of a function with kernels in it. A joinable
  // operation has only the second form.
#define BUNA_DECLARE(Op) void perform(const Op& op);
  BUNA_FOR_OPERATIONS(BUNA_DECLARE)
#undef BUNA_DECLARE
#define BUNA_DECLARE(Op) void perform(Span<const Op> ops);
  BUNA_FOR_JOINABLE(BUNA_DECLARE)
#undef BUNA_DECLARE
  void perform(const FinishBackground& op);
  // Multiplies beta by *beta_factor, unless that is null.
  void perform(const SparseProduct& op, const float* beta_factor);

 private:
  // Does the first operation, with any that it joins, and returns their number.
  template <typename Op>
  size_t run_first(const Op& first, Span<const Operation> operations);

  bool uses_bf16() const { return blas_.precision() == GpuPrecision::kBf16; }
  // The side stream, after all that has been queued. FinishBackground will join it.
  const Stream& fork();

  // lstm.cu
  void forward_folded(const Lstm& op);
  void backward_folded(const Lstm& op);

  // image_operations.cu
  template <typename Body>
  void for_image_blocks(const Convolution& whole, const Body& body);
  View without_gaps(ConstView images);

  // persistent_lstm.cu. These do nothing and return false if that path is off, or the LSTM too
  // large.
  bool persistent_forward(const Lstm& op);
  bool persistent_backward(const Lstm& op, const StageGradients& gradients);
  bool note_persistence(const Lstm& op, bool launched);

  GpuPaths paths_;
  Stream stream_;
  Blas blas_;
  Uploader uploader_{stream_, paths_.side_streams};
  int64_t releases_ = 0;
  std::optional<Stream> side_stream_;
  bool forked_ = false;  // since FinishBackground
  std::set<int> unfitting_cells_;
  RoundedOperands operands_{*this, stream_};
  // Scratch. None of it carries anything from one operation to the next.
  DeviceMatrix matrix_{*this}, folded_weights_{*this};
  DeviceArray<float> floats_{*this};
  DeviceArray<double> doubles_{*this}, side_doubles_{*this};
  DeviceArray<int32_t> long_rows_{*this};
  DeviceArray<int32_t> arrivals_{*this};  // zeros, for last_to_arrive()
  std::array<Bf16Matrix, 3> rounded_{Bf16Matrix(*this), Bf16Matrix(*this), Bf16Matrix(*this)};
  DeviceArray<LossSums> judged_{*this};
  DeviceArray<UnitSums> unit_sums_{*this};
  DeviceArray<UnitFunction> unit_functions_{*this};
};

}  // namespace buna::gpu
