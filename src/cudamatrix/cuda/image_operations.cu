// A convolution is a cuBLAS product with the matrix of the images' patches. Gradients are gathered
// and never scattered, so every sum has one order.
#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/launch.cuh"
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

// A thread sums one column, and then a warp gathers one unit's columns. Backward, the gradient goes
// through the ReLU on the way.
void find_unit_functions(const Stream& stream, const BatchNorm& op, bool backward,
                         UnitSums* column_sums, UnitFunction* functions) {
  const int cols = op.training ? op.input.cols : 0;
  for_each_element(stream, 1, cols, [=] __device__(int, int c) {
    UnitSums sums;
    for (int r = 0; r < op.input.rows; ++r) {
      if (backward && op.relu && !(op.output(r, c) > 0)) op.output_gradient(r, c) = 0;
      const double term = backward ? op.output_gradient(r, c) : op.input(r, c);
      sums.plain += term;
      sums.times_input += term * op.input(r, c);
    }
    column_sums[c] = sums;
  });
  const int units = op.units();
  const int sharers = cols > units ? kWarp : 1;
  for_each_thread(stream, dim3(divide_up(units, kWarp / sharers)), kWarp, [=] __device__() {
    const int thread = blockIdx.x * kWarp + threadIdx.x, unit = thread / sharers;
    if (unit >= units) return;
    UnitSums sums;
    for (int c = unit + thread % sharers * units; c < cols; c += sharers * units) {
      sums.plain += column_sums[c].plain;
      sums.times_input += column_sums[c].times_input;
    }
    if (sharers > 1) sums = {warp_sum(sums.plain), warp_sum(sums.times_input)};
    if (thread % sharers != 0) return;
    functions[unit] = backward ? batch_norm_gradient_function(op, unit, sums)
                               : batch_norm_function(op, unit, sums);
  });
}

void apply_unit_functions(const Stream& stream, const BatchNorm& op, bool backward,
                          const UnitFunction* functions) {
  for_each_element(stream, op.input.rows, op.input.cols, [=] __device__(int r, int c) {
    const UnitFunction function = functions[c % op.units()];
    float value = function.input * op.input(r, c) + function.constant;
    if (backward) {
      op.input_gradient(r, c) = value + function.gradient * op.output_gradient(r, c);
      return;
    }
    if (!op.residual.empty()) value += op.residual(r, c);
    op.output(r, c) = op.relu && value < 0 ? 0 : value;
  });
}

class GpuImageOperations final : public ImageOperations {
 public:
  explicit GpuImageOperations(BackEnd& device) : device_(device), stream_(device.stream()) {}

  void convolution_forward(const Convolution& whole) override {
    for_blocks(whole, [&](const Convolution& op, View patches, View ones, bool /*first*/) {
      const View result = has_gaps(op.output) ? without_gaps(op.output) : op.output;
      const View pixels = as_pixels(result, op.out);
      device_.gemm({patches, false, op.weights, true, pixels});
      if (op.has_bias()) device_.gemm({ones, false, op.bias, false, pixels, 1, 1, true});
      if (has_gaps(op.output)) device_.copy(result, op.output);
    });
  }

  void convolution_backward(const Convolution& whole) override {
    for_blocks(whole, [&](const Convolution& op, View patches, View ones, bool first) {
      ConstView gradient = op.output_gradient;
      if (has_gaps(gradient)) {
        const View copy = without_gaps(gradient);
        device_.copy(gradient, copy);
        gradient = copy;
      }
      gradient = as_pixels(gradient, op.out);
      const float beta = first ? 0 : 1;
      device_.gemm({gradient, true, patches, false, op.weight_gradient, 1, beta});
      if (op.has_bias()) device_.gemm({ones, true, gradient, false, op.bias_gradient, 1, beta});
      if (op.input_gradient.empty()) return;
      device_.gemm({gradient, false, op.weights, false, patches});
      gather_patches(stream_, op, patches);
    });
  }

  void pooling_forward(const ImagePooling& op) override { pool(stream_, op); }
  void pooling_backward(const ImagePooling& op) override { unpool(stream_, op); }
  void batch_norm_forward(const BatchNorm& op) override { batch_norm(op, false); }
  void batch_norm_backward(const BatchNorm& op) override { batch_norm(op, true); }

 private:
  // Calls body(op for some images, their patches, a column of ones for the bias, whether they are
  // the first).
  template <typename Body>
  void for_blocks(const Convolution& whole, const Body& body) {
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
      const View patches = patches_.resize(images * op.out.pixels(), size + op.has_bias());
      write_patches(stream_, op, patches);
      body(op, patches.col_range(0, size), patches.col_range(size, op.has_bias()), first == 0);
    }
  }

  // Images without gaps between them are also a matrix with a row for each pixel.
  static bool has_gaps(ConstView images) { return images.stride != images.cols; }
  template <typename T>
  static BasicView<T> as_pixels(BasicView<T> images, const ImageShape& shape) {
    return {images.data, images.rows * shape.pixels(), shape.maps, shape.maps};
  }
  View without_gaps(ConstView images) {
    images_.resize(images.size());
    return {images_.data(), images.rows, images.cols, images.cols};
  }

  void batch_norm(const BatchNorm& op, bool backward) {
    column_sums_.resize(op.input.cols);
    functions_.resize(op.units());
    find_unit_functions(stream_, op, backward, column_sums_.data(), functions_.data());
    apply_unit_functions(stream_, op, backward, functions_.data());
  }

  BackEnd& device_;
  const Stream& stream_;
  DeviceMatrix patches_{device_};
  DeviceArray<float> images_{device_};
  DeviceArray<UnitSums> column_sums_{device_};
  DeviceArray<UnitFunction> functions_{device_};
};

}  // namespace

ImageOperations& BackEnd::image_operations() {
  if (!image_operations_) image_operations_ = std::make_shared<GpuImageOperations>(*this);
  return *image_operations_;
}

}  // namespace buna::gpu
