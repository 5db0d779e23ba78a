// Direct convolution. A thread copies one image at a time into a frame of zeros, where every window
// is whole, and multiplies its patches there.
#include <algorithm>
#include <climits>

#include "matrix/cpu/kernels.h"
#include "matrix/cpu/patch_product.h"

namespace buna::cpu {
namespace {

// An image among zeros, with at least `height` rows and `width` columns in all.
class Frame {
 public:
  Frame(ImageShape image, int top, int left, int height, int width)
      : image_(image),
        top_(top),
        left_(left),
        whole_{std::max(height, top + image.height), std::max(width, left + image.width),
               image.maps} {}

  // A wide image under a tall window has a frame of more elements than an int can count.
  int64_t offset(int64_t y, int x) const { return (y * whole_.width + x) * whole_.maps; }
  int64_t size() const { return offset(whole_.height, 0); }
  // The corners of height x width windows.
  Offsets corners(int height, int width, int y_stride, int x_stride) const {
    return {height, width, offset(y_stride, 0), offset(0, x_stride)};
  }
  // The elements of one window.
  Offsets taps(int height, int width) const {
    return {height, width * whole_.maps, offset(1, 0), 1};
  }

  void fill(const float* image, float* frame) const {
    float* done = frame;
    for (int y = 0; y < image_.height; ++y) {
      float* row = frame + offset(top_ + y, left_);
      std::fill(done, row, 0.F);
      done = std::copy(image + image_.index(y, 0), image + image_.index(y + 1, 0), row);
    }
    std::fill(done, frame + size(), 0.F);
  }

 private:
  ImageShape image_;
  int top_, left_;
  ImageShape whole_;
};

Frame input_frame(const Convolution& op) {
  const auto reach = [](const Window& window, int windows) {
    return (windows - 1) * window.stride + window.size;
  };
  return {op.in, op.vertical.padding, op.horizontal.padding, reach(op.vertical, op.out.height),
          reach(op.horizontal, op.out.width)};
}

Offsets in_a_row(int count, int64_t step) { return {1, count, 0, step}; }

// Along one axis, the input's places that meet the same taps of the kernel: every stride-th one.
// Their gradient is a convolution of the output's gradient with those taps, reversed, at stride 1.
struct Phase {
  Phase(const Window& window, int places, int index)
      : first_place(((index - window.padding) % window.stride + window.stride) % window.stride),
        places(static_cast<int>(divide_up(places - first_place, window.stride))),
        taps(static_cast<int>(divide_up(window.size - index, window.stride))),
        last_tap(index + (taps - 1) * window.stride),
        first_window((first_place + window.padding) / window.stride - (taps - 1)) {}

  // How far before the output the first window may lie.
  static int margin(const Window& window) { return (window.size - 1) / window.stride; }
  static int reach(const Window& window, int places) {
    return margin(window) + (places - 1 + window.padding) / window.stride + 1;
  }

  int first_place, places;
  int taps, last_tap;
  int first_window;  // of those that cover the first place
};

void input_gradient(Context& context, const Convolution& op) {
  const Window &vertical = op.vertical, &horizontal = op.horizontal;
  const int top = Phase::margin(vertical), left = Phase::margin(horizontal);
  const Frame frame(op.out, top, left, Phase::reach(vertical, op.in.height),
                    Phase::reach(horizontal, op.in.width));
  const int filters = op.out.maps;
  float* packed =
      context.packed.get(Panels(vertical.size * horizontal.size * filters, op.in.maps).size());
  // A stride beyond the kernel's size makes further phases, which meet no taps.
  const int y_phases = std::min(vertical.stride, vertical.size);
  const int x_phases = std::min(horizontal.stride, horizontal.size);
  const auto for_phases = [&](const auto& body) {
    float* memory = packed;
    for (int i = 0; i < y_phases * x_phases; ++i) {
      const Phase y(vertical, op.in.height, i / x_phases);
      const Phase x(horizontal, op.in.width, i % x_phases);
      Panels weights(y.taps * x.taps * filters, op.in.maps);
      weights.data = memory;
      memory += weights.size();
      if (y.places > 0 && x.places > 0) body(y, x, weights);
    }
  };

  const ImageShape kernel{vertical.size, horizontal.size, op.in.maps};
  for_phases([&](const Phase& y, const Phase& x, const Panels& weights) {
    for (int tap = 0; tap < y.taps * x.taps; ++tap) {
      const int column = kernel.index(y.last_tap - tap / x.taps * vertical.stride,
                                      x.last_tap - tap % x.taps * horizontal.stride);
      weights.set_rows(tap * filters, filters, op.weights.data + column, op.weights.stride, 1);
    }
  });
  const ThreadScratch scratch(context.per_thread, context.pool.size(), frame.size());
  const bool skips_places = vertical.size < vertical.stride || horizontal.size < horizontal.stride;
  context.pool.for_each(op.output_gradient.rows, [&](int64_t image, int thread) {
    if (skips_places && !op.add_to_input_gradient) {
      std::fill_n(op.input_gradient.row(image), op.in.size(), 0.F);
    }
    frame.fill(op.output_gradient.row(image), scratch.of(thread));
    for_phases([&](const Phase& y, const Phase& x, const Panels& weights) {
      multiply_patches(
          {scratch.of(thread) + frame.offset(top + y.first_window, left + x.first_window),
           frame.corners(y.places, x.places, 1, 1),
           frame.taps(y.taps, x.taps),
           weights,
           &op.input_gradient(image, op.in.index(y.first_place, x.first_place)),
           {y.places, x.places, op.in.index(vertical.stride, 0), op.in.index(0, horizontal.stride)},
           op.add_to_input_gradient});
    });
  });
}

// Adds one image's share to `sums`, the transpose of the weights' gradient above the bias's. It
// goes by bands of rows that stay in the level 1 cache, for which `packed` has room.
void add_weight_gradient(const Convolution& op, const Frame& frame, const float* framed,
                         const float* output_gradient, int band_rows, float* packed, View sums) {
  const int filters = op.out.maps;
  for (int y = 0; y < op.out.height; y += band_rows) {
    const Offsets corners = frame.corners(std::min(band_rows, op.out.height - y), op.out.width,
                                          op.vertical.stride, op.horizontal.stride);
    Panels band(corners.size(), filters);
    band.data = packed;
    band.set_rows(0, band.depth, output_gradient + op.out.index(y, 0), filters, 1);
    band.cols = sums.cols;  // the padding too, so that every tile is whole
    multiply_patches({framed + y * corners.run_stride,
                      frame.taps(op.vertical.size, op.horizontal.size), corners, band, sums.data,
                      in_a_row(op.patch_size(), sums.stride), true});
    if (!op.has_bias()) continue;
    const float one = 1;
    multiply_patches({&one, in_a_row(1, 0), in_a_row(band.depth, 0), band,
                      sums.row(op.patch_size()), in_a_row(1, 0), true});
  }
}

// The images are cut into runs whose sums are added in order, so the result does not depend on the
// number of threads.
void weight_gradient(Context& context, const Convolution& op) {
  constexpr int kBandPixels = 128;
  constexpr int kMostRuns = 16;
  const int images = op.input.rows, depth = op.patch_size() + op.has_bias();
  const int runs = std::min({images, kMostRuns, INT_MAX / depth});
  const int band_rows = std::max(kBandPixels / op.out.width, 1);
  const Frame frame = input_frame(op);
  const Panels band(band_rows * op.out.width, op.out.maps);
  const ThreadScratch scratch(context.per_thread, context.pool.size(), band.size() + frame.size());
  const View all_sums = context.general.matrix(runs * depth, band.padded_cols());

  context.pool.for_each(runs, [&](int64_t run, int thread) {
    const View sums = all_sums.row_range(static_cast<int>(run) * depth, depth);
    std::fill(sums.data, sums.row(depth), 0.F);
    float* framed = scratch.of(thread) + band.size();
    for (int64_t image = images * run / runs; image < images * (run + 1) / runs; ++image) {
      frame.fill(op.input.row(image), framed);
      add_weight_gradient(op, frame, framed, op.output_gradient.row(image), band_rows,
                          scratch.of(thread), sums);
    }
  });
  context.for_rows(depth, int64_t{runs} * op.out.maps, [&](int k) {
    const int filters = op.out.maps;
    float* totals = all_sums.row(k);
    for (int run = 1; run < runs; ++run) {
      const float* more = all_sums.row(run * depth + k);
#pragma omp simd
      for (int f = 0; f < filters; ++f) totals[f] += more[f];
    }
    for (int f = 0; f < filters; ++f) {
      (k < op.patch_size() ? op.weight_gradient(f, k) : op.bias_gradient(0, f)) = totals[f];
    }
  });
}

}  // namespace

void run(Context& context, const Convolution& op) {
  Panels weights(op.patch_size() + op.has_bias(), op.out.maps);
  weights.data = context.packed.get(weights.size());
  if (op.has_bias()) weights.set_rows(op.patch_size(), 1, op.bias.data, 0, 1);
  context.for_row_ranges(op.patch_size(), weights.cols, [&](int first, int end, int) {
    weights.set_rows(first, end - first, op.weights.data + first, 1, op.weights.stride);
  });
  const Frame frame = input_frame(op);
  const ThreadScratch scratch(context.per_thread, context.pool.size(), frame.size());
  context.pool.for_each(op.input.rows, [&](int64_t image, int thread) {
    frame.fill(op.input.row(image), scratch.of(thread));
    multiply_patches(
        {scratch.of(thread),
         frame.corners(op.out.height, op.out.width, op.vertical.stride, op.horizontal.stride),
         frame.taps(op.vertical.size, op.horizontal.size), weights, op.output.row(image),
         in_a_row(op.out.pixels(), op.out.maps)});
  });
}

void run(Context& context, const Backward<Convolution>& op) {
  weight_gradient(context, op);
  if (!op.input_gradient.empty()) input_gradient(context, op);
}

}  // namespace buna::cpu
