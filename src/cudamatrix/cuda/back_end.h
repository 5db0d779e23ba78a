// The Device. Its operations are in the .cu file named above each group.
#pragma once

#include <deque>
#include <memory>

#include "cudamatrix/cuda/blas.h"
#include "cudamatrix/cuda/uploader.h"
#include "matrix/device_array.h"

namespace buna::gpu {

struct StageGradients;

// Apart from the transfers, an operation only queues work, and what it queues depends only on its
// arguments. So it can be captured in a graph once the scratch arrays have stopped growing.
class BackEnd final : public Device {
 public:
  // back_end.cc
  BackEnd(GpuPrecision precision, GpuPaths paths);
  const Stream& stream() const { return stream_; }
  // Once this changes, a graph captured earlier may name scratch that is gone.
  int64_t releases() const { return releases_; }
  std::string description() const override;
  double nominal_speed() const override { return 2e13; }
  void* allocate(size_t bytes) override;
  void release(void* memory, size_t bytes) noexcept override;
  void upload(void* to, const void* from, size_t bytes) override;
  void upload(View to, ConstView from) override;
  void download(void* to, const void* from, size_t bytes) override;
  void download(View to, ConstView from) override;
  void synchronize() override;
  void begin_step() override;
  void end_step() override { finish_background(); }
  void finish_background() override;
  void gemm(const Gemm& op) override;

  // elementwise.cu
  void fill(View out, float value) override;
  void combine(ConstView in, const int32_t* rows, float alpha, float beta, View out) override;
  void multiply(ConstView a, ConstView b, float alpha, View out) override;
  void scale(View out, const float* factor) override;
  void broadcast(ConstView column, View out) override;

  // sums.cu
  void sum_squares(ConstView in, double alpha, double beta, double* total) override;
  void column_sums(const ColumnSums& op) override;
  void sparse_product(const SparseProduct& op) override { sparse_product(op, nullptr); }
  // Multiplies beta by *beta_factor, unless that is null.
  void sparse_product(const SparseProduct& op, const float* beta_factor);

  // activation.cu
  void activation_forward(const Activation& op) override;
  void activation_backward(const Activation& op) override;
  void self_repair(const SelfRepair& op) override;
  void dropout(const Dropout& op) override;

  // lstm.cu
  void lstm_forward(const Lstm& op) override;
  void lstm_backward(const Lstm& op) override;

  // output_layer.cu
  void target_scores(ConstView outputs, ConstView words, const int32_t* targets,
                     float* scores) override;
  void output_layer(const OutputLayer& op) override;

  // natural_gradient.cu
  void natural_gradient_scale(const NaturalGradientScale& op) override;
  void natural_gradient_update(const NaturalGradientUpdate& op) override;

  // learner.cu
  void learner_step(const LearnerStep& op) override;
  void max_change(const MaxChange& op) override;
  void apply_change(View change, const float* factor, const int32_t* rows, View values) override;

  // classifier_operations.cu
  ClassifierOperations& classifier_operations() override;

  // image_operations.cu
  ImageOperations& image_operations() override;

 private:
  struct SideStream {
    explicit SideStream(BackEnd& device) : stream(device.stream_.sibling()), doubles(device) {}
    Stream stream;
    DeviceArray<double> doubles;
  };

  bool uses_bf16() const { return blas_.precision() == GpuPrecision::kBf16; }
  // One that finish_background() will join.
  SideStream& take_side_stream();

  // persistent_lstm.cu. These do nothing and return false if that path is off, or the LSTM too
  // large.
  bool persistent_forward(const Lstm& op);
  bool persistent_backward(const Lstm& op, const StageGradients& gradients);

  GpuPaths paths_;
  Stream stream_;
  Blas blas_;
  Uploader uploader_{stream_, paths_.side_streams};
  int64_t releases_ = 0;
  size_t forks_ = 0;  // since finish_background()
  std::deque<SideStream> side_streams_;
  RoundedOperands operands_{*this, stream_};
  // Scratch. None of it carries anything from one operation to the next.
  DeviceMatrix matrix_{*this};
  DeviceArray<float> floats_{*this};
  DeviceArray<double> doubles_{*this};
  DeviceArray<int32_t> long_rows_{*this};
  DeviceArray<int32_t> arrivals_{*this};  // zeros, for last_to_arrive()
  std::array<Bf16Matrix, 3> rounded_{Bf16Matrix(*this), Bf16Matrix(*this), Bf16Matrix(*this)};
  std::shared_ptr<ClassifierOperations> classifier_operations_;
  std::shared_ptr<ImageOperations> image_operations_;
};

}  // namespace buna::gpu
