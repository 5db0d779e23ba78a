// A convolution is a cuBLAS product with the matrix of the images' patches. Gradients are gathered
// and never scattered, so every sum has one order.
#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/launch.cuh"
#include "matrix/image_math.h"

namespace buna::gpu {
namespace {

struct Place {
  int y, x, map;
};

__device__ Place place_of(const ImageShape& shape, int column) {
  const int pixel = column / shape.maps;
  return {pixel / shape.width, pixel % shape.width, column % shape.maps};
}

__device__ ImageShape kernel_of(const Convolution& op) {
  return {op.vertical.size, op.horizontal.size, op.in.maps};
}

// Sets each element of the input's gradient to the sum of term(image, place, y, x) over the windows
// (y, x) that cover its place.
template <typename Term>
void gather_input_gradient(const Stream& stream, const Windowed& op, Term term) {
  const View to = op.input_gradient;
  for_each_element(stream, to.rows, to.cols, [=] __device__(int image, int c) {
    const Place place = place_of(op.in, c);
    const Interval ys = covering(op.vertical, place.y, op.out.height);
    const Interval xs = covering(op.horizontal, place.x, op.out.width);
    float sum = op.add_to_input_gradient ? to(image, c) : 0;
    for (int y = ys.begin; y < ys.end; ++y) {
      for (int x = xs.begin; x < xs.end; ++x) sum += term(image, place, y, x);
    }
    to(image, c) = sum;
  });
}

// A row for each window of each image, ending in 1 if there is a bias.
void write_patches(const Stream& stream, const Convolution& op, View patches) {
  for_each_element(stream, patches.rows, patches.cols, [=] __device__(int r, int c) {
    const int image = r / op.out.pixels(), pixel = r % op.out.pixels();
    const Place tap = place_of(kernel_of(op), c);
    const int y = op.vertical.start(pixel / op.out.width) + tap.y;
    const int x = op.horizontal.start(pixel % op.out.width) + tap.x;
    const bool inside = y >= 0 && y < op.in.height && x >= 0 && x < op.in.width;
    patches(r, c) = c == op.patch_size() ? 1
                    : inside             ? op.input(image, op.in.index(y, x, tap.map))
                                         : 0;
  });
}

void gather_patches(const Stream& stream, const Convolution& op, ConstView patches) {
  gather_input_gradient(stream, op, [=] __device__(int image, Place place, int y, int x) -> float {
    return patches((image * op.out.height + y) * op.out.width + x,
                   kernel_of(op).index(place.y - op.vertical.start(y),
                                       place.x - op.horizontal.start(x), place.map));
  });
}

struct Box {
  Interval ys, xs, maps;

  __device__ int size() const { return ys.size() * xs.size() * maps.size(); }
};

__device__ Box window_of(const ImagePooling& op, Place out) {
  return {covered_by(op.vertical, out.y, op.in.height),
          covered_by(op.horizontal, out.x, op.in.width),
          covered_by(op.across_maps, out.map, op.in.maps)};
}

void pool(const Stream& stream, const ImagePooling& op) {
  for_each_element(stream, op.output.rows, op.output.cols, [=] __device__(int image, int c) {
    const Box box = window_of(op, place_of(op.out, c));
    float sum = 0, largest = 0;
    int32_t winner = -1;
    for (int y = box.ys.begin; y < box.ys.end; ++y) {
      for (int x = box.xs.begin; x < box.xs.end; ++x) {
        for (int map = box.maps.begin; map < box.maps.end; ++map) {
          const float value = op.input(image, op.in.index(y, x, map));
          sum += value;
          if (winner >= 0 && !(value > largest)) continue;
          largest = value;
          winner = op.in.index(y, x, map);
        }
      }
    }
    if (op.kind == PoolingKind::kMax) {
      op.output(image, c) = largest;
      op.winners[int64_t{image} * op.output.cols + c] = winner;
    } else {
      op.output(image, c) = winner < 0 ? 0 : sum / box.size();
    }
  });
}

void unpool(const Stream& stream, const ImagePooling& op) {
  gather_input_gradient(stream, op, [=] __device__(int image, Place place, int y, int x) -> float {
    const Interval maps = covering(op.across_maps, place.map, op.out.maps);
    float sum = 0;
    for (int map = maps.begin; map < maps.end; ++map) {
      const int c = op.out.index(y, x, map);
      if (op.kind == PoolingKind::kAverage) {
        sum += op.output_gradient(image, c) / window_of(op, {y, x, map}).size();
      } else if (op.winners[int64_t{image} * op.out.size() + c] ==
                 op.in.index(place.y, place.x, place.map)) {
        sum += op.output_gradient(image, c);
      }
    }
    return sum;
  });
}

// Images without gaps between them are also a matrix with a row for each pixel.
bool has_gaps(ConstView images) { return images.stride != images.cols; }
template <typename T>
BasicView<T> as_pixels(BasicView<T> images, const ImageShape& shape) {
  return {images.data, images.rows * shape.pixels(), shape.maps, shape.maps};
}
}  // namespace

// Calls body(op for some images, their patches, a column of ones for the bias, whether they are
// the first).
template <typename Body>
void BackEnd::for_image_blocks(const Convolution& whole, const Body& body) {
  constexpr int64_t kMostPatchElements = int64_t{1} << 24;
  const int64_t each = int64_t{whole.out.pixels()} * whole.weights.cols;
  const int most = static_cast<int>(std::max<int64_t>(kMostPatchElements / each, 1));
  for (int first = 0; first < whole.input.rows; first += most) {
    const int images = std::min(most, whole.input.rows - first);
    const auto part = [&](auto all) { return all.empty() ? all : all.row_range(first, images); };
    Convolution op = whole;
    op.input = part(whole.input);
    op.output = part(whole.output);
    op.output_gradient = part(whole.output_gradient);
    op.input_gradient = part(whole.input_gradient);
    const int size = op.patch_size();
    const View patches = matrix_.resize(images * op.out.pixels(), size + op.has_bias());
    write_patches(stream_, op, patches);
    body(op, patches.col_range(0, size), patches.col_range(size, op.has_bias()), first == 0);
  }
}

View BackEnd::without_gaps(ConstView images) {
  floats_.resize(images.size());
  return {floats_.data(), images.rows, images.cols, images.cols};
}

void BackEnd::perform(const Convolution& whole) {
  for_image_blocks(whole, [&](const Convolution& op, View patches, View ones, bool /*first*/) {
    const View result = has_gaps(op.output) ? without_gaps(op.output) : op.output;
    const View pixels = as_pixels(result, op.out);
    perform(Gemm{patches, false, op.weights, true, pixels});
    if (op.has_bias()) perform(Gemm{ones, false, op.bias, false, pixels, 1, 1, true});
    if (has_gaps(op.output)) copy(result, op.output);
  });
}

void BackEnd::perform(const Backward<Convolution>& whole) {
  for_image_blocks(whole, [&](const Convolution& op, View patches, View ones, bool first) {
    ConstView gradient = op.output_gradient;
    if (has_gaps(gradient)) {
      const View dense = without_gaps(gradient);
      copy(gradient, dense);
      gradient = dense;
    }
    gradient = as_pixels(gradient, op.out);
    const float beta = first ? 0 : 1;
    perform(Gemm{gradient, true, patches, false, op.weight_gradient, 1, beta});
    if (op.has_bias()) perform(Gemm{ones, true, gradient, false, op.bias_gradient, 1, beta});
    if (op.input_gradient.empty()) return;
    perform(Gemm{gradient, false, op.weights, false, patches});
    gather_patches(stream_, op, patches);
  });
}

void BackEnd::perform(const ImagePooling& op) { pool(stream_, op); }

void BackEnd::perform(const Backward<ImagePooling>& op) { unpool(stream_, op); }

}  // namespace buna::gpu
