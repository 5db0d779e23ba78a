#include "cudamatrix/cuda/front_end.h"

#include <utility>

#include "cudamatrix/cuda/driver_library.h"

namespace buna::gpu {

std::unique_ptr<Device> open_device(GpuPrecision precision, GpuPaths paths) {
  std::shared_ptr<const Card> card = choose_card();
  const CallersContext context;
  auto device = std::make_unique<FrontEnd>(std::move(card), precision, paths);
  // A build that has no code for this card fails here, while the CPU can still be chosen.
  with_context(device->description(), [&] {
    const DeviceMatrix probe(*device, 1, 1);
    device->fill(probe.view(), 0);
    device->synchronize();
  });
  return device;
}

FrontEnd::FrontEnd(std::shared_ptr<const Card> card, GpuPrecision precision, GpuPaths paths)
    : back_end_(std::make_unique<BackEnd>(std::move(card), precision, paths)),
      replayer_(std::make_unique<StepReplayer>(*back_end_, paths.graphs)) {
  traits_ = back_end_->traits();
}

FrontEnd::~FrontEnd() {
  const CallersContext context;
  stream().drain();
  replayer_.reset();
  back_end_.reset();
}

Device::Counters FrontEnd::counters() const {
  Counters counters = back_end_->counters();
  counters.replayed_steps = replayer_->replays();
  return counters;
}

void FrontEnd::run_noted() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (!noted_.empty()) replayer_->run(std::exchange(noted_, {}));
}

template <typename Call>
void FrontEnd::after_noted(const Call& call) {
  const CallersContext context;
  run_noted();
  call();
}

void FrontEnd::flush() {
  after_noted([&] { back_end_->begin_step(); });
}

void* FrontEnd::allocate(size_t bytes) {
  const CallersContext context;
  return back_end_->allocate(bytes);
}

// Noted operations and uploads may use the memory. What they throw is thrown by the next call that
// may.
void FrontEnd::release(void* memory, size_t bytes) noexcept {
  const CallersContext context;
  try {
    back_end_->run_all(std::exchange(noted_, {}));
  } catch (...) {
    failure_ = std::current_exception();
  }
  back_end_->release(memory, bytes);
}

void FrontEnd::upload(void* to, const void* from, size_t bytes) {
  after_noted([&] { back_end_->upload(to, from, bytes); });
}

void FrontEnd::upload(View to, ConstView from) {
  after_noted([&] { back_end_->upload(to, from); });
}

void FrontEnd::download(void* to, const void* from, size_t bytes) {
  after_noted([&] { back_end_->download(to, from, bytes); });
}

void FrontEnd::download(View to, ConstView from) {
  after_noted([&] { back_end_->download(to, from); });
}

void FrontEnd::synchronize() {
  after_noted([&] { back_end_->synchronize(); });
}

void FrontEnd::begin_step() {
  after_noted([&] { noting_ = true; });
}

void FrontEnd::end_step() {
  noting_ = false;
  after_noted([&] { back_end_->end_step(); });
}

void FrontEnd::run(const Operation& operation) {
  if (noting_) return noted_.push_back(operation);
  after_noted([&] { back_end_->run(operation); });
}

}  // namespace buna::gpu
