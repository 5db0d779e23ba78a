#include "cudamatrix/cuda/bf16.h"
#include "cudamatrix/cuda/kernels/quad.cuh"

namespace buna::gpu {
namespace {

const float* end_of(ConstView view) { return view.row(view.rows - 1) + view.cols; }

}  // namespace

Bf16View Bf16Matrix::assign(const Stream& stream, ConstView values) {
  const Bf16View rounded = resize(values.rows, values.cols);
  for_each_quad(stream, values, [=] __device__(int r, int q) {
    const Quad x = load_quad(values, r, q);
    store_quad(rounded, r, q, {{to_bf16(x[0]), to_bf16(x[1]), to_bf16(x[2]), to_bf16(x[3])}});
  });
  return rounded;
}

// Any run of the source's rows will do.
bool RoundedOperands::Slot::holds(ConstView values) const {
  return !source.empty() && source.stride > 0 && values.stride == source.stride &&
         values.cols == source.cols && values.data >= source.data &&
         end_of(values) <= end_of(source) && (values.data - source.data) % source.stride == 0;
}

Bf16View RoundedOperands::Slot::get(const Stream& stream, ConstView values) {
  if (holds(values)) {
    return rounded.row_range(static_cast<int>((values.data - source.data) / source.stride),
                             values.rows);
  }
  source = {};  // in case the next line throws
  rounded = memory.assign(stream, values);
  source = values;
  return rounded;
}

std::pair<Bf16View, Bf16View> RoundedOperands::round(ConstView a, ConstView b) {
  if (stream_.uses() != stream_uses_) forget();
  const bool crossed = slots_[1].holds(a) || slots_[0].holds(b);
  const std::pair rounded{slots_[crossed].get(stream_, a), slots_[!crossed].get(stream_, b)};
  stream_uses_ = stream_.uses();
  return rounded;
}

void RoundedOperands::note_write(ConstView written) {
  for (Slot& slot : slots_) {
    if (slot.source.empty()) continue;
    if (written.data < end_of(slot.source) && slot.source.data < end_of(written)) slot.source = {};
  }
}

void RoundedOperands::forget() {
  for (Slot& slot : slots_) slot.source = {};
}

}  // namespace buna::gpu
