#include "cudamatrix/cuda/back_end.h"

#include <algorithm>
#include <vector>

#include "cudamatrix/cuda_build.h"

namespace buna::gpu {
namespace {

template <typename Op, typename = void>
constexpr bool kJoinable = false;
template <typename Op>
constexpr bool kJoinable<Op, std::void_t<decltype(can_join(Op(), Op()))>> = true;

// Floating-point operations of a multiprocessor in a clock, from the cards' datasheets.
double plain_flops(int capability) { return capability <= 80 ? 128 : 256; }

double tf32_flops(int capability) {
  if (capability == 80) return 1024;
  if (capability == 90) return 2048;
  return capability / 10 == 10 ? 4096 : 256;
}

const char* name_of(GpuPrecision precision) {
  return precision == GpuPrecision::kBf16   ? "bf16"
         : precision == GpuPrecision::kTf32 ? "TF32"
                                            : "fp32";
}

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

BackEnd::BackEnd(std::shared_ptr<const Card> card, GpuPrecision precision, GpuPaths paths)
    : paths_(paths), stream_(std::move(card)), blas_(stream_, precision) {
  if (paths.side_streams) side_stream_ = stream_.sibling();
  traits_.steady_sizes = true;
  traits_.tensor_cores = blas_.precision() != GpuPrecision::kFp32;
  traits_.card = stream_.card().uuid;
  traits_.software = fmt::format("driver {}, cuBLAS {}, build {}, {}", stream_.card().driver,
                                 blas_.version(), cuda_build_id(), name_of(blas_.precision()));
  traits_.fast_paths = paths.names();
}

std::string BackEnd::description() const {
  const Card& card = stream_.card();
  return fmt::format("GPU {}, {} ({} MiB free, {} products{}{})", card.index, card.name,
                     card.free_bytes >> 20, name_of(blas_.precision()),
                     traits_.fast_paths.empty() ? "" : "; ", traits_.fast_paths);
}

// A recurrent network's products are too small to reach the peaks, above all the tensor cores'.
double BackEnd::nominal_speed() const {
  constexpr double kClock = 1.5e9, kPlainShare = 0.5, kTensorShare = 0.125;
  const Card& card = stream_.card();
  const double tensor =
      traits_.tensor_cores ? tf32_flops(card.capability) * (uses_bf16() ? 2 : 1) : 0;
  return kClock * card.multiprocessors *
         std::max(kPlainShare * plain_flops(card.capability), kTensorShare * tensor);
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
  uploader_.flush();
  stream_.copy({to, from, bytes}, cudaMemcpyDeviceToHost);
  synchronize();
}

void BackEnd::download(View to, ConstView from) {
  uploader_.flush();
  stream_.copy(transfer(to, from), cudaMemcpyDeviceToHost);
  synchronize();
}

void BackEnd::synchronize() {
  ++counters_.waits;
  uploader_.flush();
  perform(FinishBackground());
  stream_.wait();
}

// What a step queues must not depend on what came before it.
void BackEnd::begin_step() {
  uploader_.flush();
  perform(FinishBackground());
  operands_.forget();
}

void BackEnd::forget_step() {
  forked_ = false;
  operands_.forget();
}

const Stream& BackEnd::fork() {
  forked_ = true;
  side_stream_->follow(stream_);
  return *side_stream_;
}

void BackEnd::perform(const FinishBackground& /*op*/) {
  if (std::exchange(forked_, false)) stream_.follow(*side_stream_);
}

template <typename Op>
size_t BackEnd::run_first(const Op& first, Span<const Operation> operations) {
  if constexpr (kJoinable<Op>) {
    std::vector<Op> joined{first};
    while (joined.size() < std::min<size_t>(operations.size(), kMostJoined<Op>)) {
      const Op* next = std::get_if<Op>(&operations[joined.size()]);
      const auto admits = [&](const Op& earlier) { return can_join(earlier, *next); };
      if (!next || !std::all_of(joined.begin(), joined.end(), admits)) break;
      joined.push_back(*next);
    }
    perform(Span<const Op>(joined));
    return joined.size();
  } else {
    perform(first);
    return 1;
  }
}

void BackEnd::run_all(Span<const Operation> operations) {
  uploader_.flush();
  for (size_t done = 0; done < operations.size();) {
    const Span<const Operation> rest{&operations[done], operations.size() - done};
    done += std::visit([&](const auto& op) { return run_first(op, rest); }, rest[0]);
  }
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
