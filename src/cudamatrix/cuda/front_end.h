// The Device that open_device() gives out.
#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "cudamatrix/cuda/step_replayer.h"

namespace buna::gpu {

// During a step it only notes the operations, so that they can be joined and replayed. A transfer
// cuts the step into runs. No call changes the caller's current card, which may be PyTorch's.
class FrontEnd final : public Device {
 public:
  FrontEnd(std::shared_ptr<const Card> card, GpuPrecision precision, GpuPaths paths);
  ~FrontEnd() override;

  const Stream& stream() const { return back_end_->stream(); }
  // Queues all that it has been given, for those who use stream() themselves.
  void flush();

  std::string description() const override { return back_end_->description(); }
  Counters counters() const override;
  double nominal_speed() const override { return back_end_->nominal_speed(); }
  void* allocate(size_t bytes) override;
  void release(void* memory, size_t bytes) noexcept override;
  void upload(void* to, const void* from, size_t bytes) override;
  void upload(View to, ConstView from) override;
  void download(void* to, const void* from, size_t bytes) override;
  void download(View to, ConstView from) override;
  void synchronize() override;
  void begin_step() override;
  void end_step() override;
  void run(const Operation& operation) override;

 private:
  void run_noted();
  template <typename Call>
  void after_noted(const Call& call);

  std::unique_ptr<BackEnd> back_end_;
  std::unique_ptr<StepReplayer> replayer_;
  bool noting_ = false;
  std::vector<Operation> noted_;
  std::exception_ptr failure_;
};

}  // namespace buna::gpu
