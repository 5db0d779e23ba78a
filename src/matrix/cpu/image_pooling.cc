#include <algorithm>

#include "matrix/cpu/kernels.h"
#include "matrix/image_math.h"

namespace buna::cpu {
namespace {

// The windows of one output pixel, for all its maps at once.
class PixelWindows {
 public:
  PixelWindows(const ImagePooling& op, int pixel)
      : op_(op),
        ys_(covered_by(op.vertical, pixel / op.out.width, op.in.height)),
        xs_(covered_by(op.horizontal, pixel % op.out.width, op.in.width)) {}

  // Calls body(map, column) for each map of the output and, in ascending order, each column of the
  // input in its window.
  template <typename Body>
  void for_each(const Body& body) const {
    for (int y = ys_.begin; y < ys_.end; ++y) {
      for (int x = xs_.begin; x < xs_.end; ++x) {
        for (int i = 0; i < op_.across_maps.size; ++i) {
          const int shift = i - op_.across_maps.padding;
          const Interval maps = clipped(-shift, op_.in.maps - shift, op_.out.maps);
          const int first = op_.in.index(y, x, shift);
#pragma omp simd
          for (int map = maps.begin; map < maps.end; ++map) body(map, first + map);
        }
      }
    }
  }

  // to = from / the number of elements in each window.
  void divide(const float* from, float* to) const {
    for (int map = 0; map < op_.out.maps; ++map) {
      const int maps = covered_by(op_.across_maps, map, op_.in.maps).size();
      to[map] = from[map] / static_cast<float>(std::max(ys_.size() * xs_.size() * maps, 1));
    }
  }

 private:
  const ImagePooling& op_;
  Interval ys_, xs_;
};

}  // namespace

void run(Context& context, const ImagePooling& op) {
  context.for_rows(op.input.rows, op.in.size(), [&](int image) {
    const float* in = op.input.row(image);
    std::fill_n(op.output.row(image), op.out.size(), 0.F);
    for (int pixel = 0; pixel < op.out.pixels(); ++pixel) {
      const PixelWindows windows(op, pixel);
      const int column = pixel * op.out.maps;
      float* out = &op.output(image, column);
      if (op.kind == PoolingKind::kAverage) {
        windows.for_each([=](int map, int c) { out[map] += in[c]; });
        windows.divide(out, out);
        continue;
      }
      int32_t* winners = op.winners + int64_t{image} * op.out.size() + column;
      std::fill_n(winners, op.out.maps, -1);
      windows.for_each([=](int map, int c) {
        const float value = in[c], best = out[map];
        const int32_t winner = winners[map];
        const bool wins = (winner < 0) | (value > best);
        out[map] = wins ? value : best;
        winners[map] = wins ? c : winner;
      });
    }
  });
}

void run(Context& context, const Backward<ImagePooling>& op) {
  const ThreadScratch scratch(context.per_thread, context.pool.size(), op.out.maps);
  context.pool.for_each(op.input_gradient.rows, [&](int64_t image, int thread) {
    const float* from = op.output_gradient.row(image);
    float* to = op.input_gradient.row(image);
    if (!op.add_to_input_gradient) std::fill_n(to, op.in.size(), 0.F);
    if (op.kind == PoolingKind::kMax) {
      const int32_t* winners = op.winners + image * op.out.size();
      for (int c = 0; c < op.out.size(); ++c) {
        if (winners[c] >= 0) to[winners[c]] += from[c];
      }
      return;
    }
    float* shares = scratch.of(thread);
    for (int pixel = 0; pixel < op.out.pixels(); ++pixel, from += op.out.maps) {
      const PixelWindows windows(op, pixel);
      windows.divide(from, shares);
      windows.for_each([=](int map, int c) { to[c] += shares[map]; });
    }
  });
}

}  // namespace buna::cpu
