#include "cudamatrix/cuda/back_end.h"

#include "cudamatrix/cuda/step_replayer.h"

namespace buna::gpu {
namespace {

constexpr size_t kMostSideStreams = 24;

Transfer transfer(View to, ConstView from) {
  BUNA_ASSERT(to.rows == from.rows && to.cols == from.cols);
  return {to.data,
          from.data,
          to.cols * sizeof(float),
          static_cast<size_t>(to.rows),
          to.stride * sizeof(float),
          from.stride * sizeof(float)};
}

}  // namespace

std::unique_ptr<Device> open_device(GpuPrecision precision, GpuPaths paths) {
  auto device = std::make_unique<BackEnd>(precision, paths);
  // A build that has no code for this card fails here, while the CPU can still be chosen.
  with_context(device->description(), [&] {
    const DeviceMatrix probe(*device, 1, 1);
    device->fill(probe.view(), 0);
    device->synchronize();
  });
  if (paths.graphs) return with_step_replay(std::move(device));
  return device;
}

BackEnd::BackEnd(GpuPrecision precision, GpuPaths paths)
    : paths_(paths), stream_(choose_card()), blas_(stream_, precision) {}

std::string BackEnd::description() const {
  const Card& card = stream_.card();
  const char* products = uses_bf16()                                ? "bf16"
                         : blas_.precision() == GpuPrecision::kTf32 ? "TF32"
                                                                    : "fp32";
  return fmt::format("GPU {}, {} ({} MiB free, {} products{}{}{})", card.index, card.name,
                     card.free_bytes >> 20, products, paths_.graphs ? ", graphs" : "",
                     paths_.side_streams ? ", side streams" : "",
                     paths_.persistent_lstm ? ", persistent LSTM" : "");
}

void* BackEnd::allocate(size_t bytes) {
  void* memory = stream_.allocate(bytes);
  counters_.add_allocation(bytes);
  stream_.zero(memory, bytes);
  return memory;
}

void BackEnd::release(void* memory, size_t bytes) noexcept {
  ++releases_;
  counters_.add_release(bytes);
  stream_.release(memory);
}

void BackEnd::upload(void* to, const void* from, size_t bytes) {
  uploader_.upload({to, from, bytes});
}

void BackEnd::upload(View to, ConstView from) { uploader_.upload(transfer(to, from)); }

void BackEnd::download(void* to, const void* from, size_t bytes) {
  stream_.copy({to, from, bytes}, cudaMemcpyDeviceToHost);
  synchronize();
}

void BackEnd::download(View to, ConstView from) {
  stream_.copy(transfer(to, from), cudaMemcpyDeviceToHost);
  synchronize();
}

void BackEnd::synchronize() {
  ++counters_.waits;
  perform(FinishBackground());
  stream_.wait();
}

// What a step queues must not depend on what came before it.
void BackEnd::begin_step() {
  perform(FinishBackground());
  operands_.forget();
}

BackEnd::SideStream& BackEnd::take_side_stream() {
  const size_t index = forks_++ % kMostSideStreams;
  if (index == side_streams_.size()) side_streams_.emplace_back(*this);
  return side_streams_[index];
}

void BackEnd::run(const Operation& operation) {
  std::visit([&](const auto& op) { perform(op); }, operation);
}

void BackEnd::perform(const FinishBackground& /*op*/) {
  const size_t used = std::min(std::exchange(forks_, 0), side_streams_.size());
  for (size_t i = 0; i < used; ++i) stream_.follow(side_streams_[i].stream);
}

void BackEnd::perform(const Gemm& op) {
  if (op.c.empty()) return;
  if (op.a.empty()) return op.beta == 0 ? fill(op.c, 0) : combine(op.c, nullptr, op.beta, 0, op.c);
  const Gemm first = op.part(0);
  const Batch batch{op.count, first.a.rows, first.b.rows, first.c.rows};
  if (uses_bf16() && !op.precise && !op.fine) {
    const auto [a, b] = operands_.round(op.a, op.b);
    blas_.multiply(
        Bf16Gemm{a.row_range(0, first.a.rows), op.transpose_a, b.row_range(0, first.b.rows),
                 op.transpose_b, first.c, op.alpha, op.beta},
        batch);
  } else {
    blas_.multiply(first, batch);
  }
  operands_.note_write(op.c);
}

}  // namespace buna::gpu
