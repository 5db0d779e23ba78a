// Convolution, pooling and batch norm.
#include <algorithm>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

// Calls body(output pixel, input pixel, tap) for each tap of each window that is inside the input.
void for_each_tap(const Windowed& op, const std::function<void(int, int, int)>& body) {
  for (int pixel = 0; pixel < op.out.pixels(); ++pixel) {
    for (int tap = 0; tap < op.vertical.size * op.horizontal.size; ++tap) {
      const int y = pixel / op.out.width * op.vertical.stride + tap / op.horizontal.size -
                    op.vertical.padding;
      const int x = pixel % op.out.width * op.horizontal.stride + tap % op.horizontal.size -
                    op.horizontal.padding;
      if (y >= 0 && y < op.in.height && x >= 0 && x < op.in.width) {
        body(pixel, y * op.in.width + x, tap);
      }
    }
  }
}

struct Geometry {
  ImageShape in, out;
  Window vertical, horizontal;
};

class DeviceImageTest : public OperationTest {
 protected:
  static constexpr int kImages = 4;

  // Puts random tables on the device, and leaves in the results what the references add to.
  void prepare(Windowed& op, const Geometry& geometry, bool add) {
    op.in = geometry.in;
    op.out = geometry.out;
    op.vertical = geometry.vertical;
    op.horizontal = geometry.horizontal;
    op.input = input(x_ = random(kImages, op.in.size()));
    op.output = unset(kImages, op.out.size());
    op.output_gradient = input(dy_ = random(kImages, op.out.size()));
    y_ = Table(kImages, op.out.size());
    dx_ = add ? random(kImages, op.in.size()) : Table(kImages, op.in.size());
    op.input_gradient = put_if_read(dx_, add);
    op.add_to_input_gradient = add;
  }

  void check_convolution(const Geometry& geometry, bool biased, bool add) {
    Convolution op;
    prepare(op, geometry, add);
    const Table weights = random(op.out.maps, op.patch_size(), 0.3),
                bias = random(biased, op.out.maps);
    Table weight_gradient(weights.rows, weights.cols), bias_gradient(bias.rows, bias.cols);
    op.bias = input(bias);
    op.bias_gradient = unset(bias.rows, bias.cols);
    op.weights = input(weights);
    op.weight_gradient = unset(weights.rows, weights.cols);
    run([&] {
      device().run(op);
      device().run(Backward{op});
    });
    for (int r = 0; r < kImages; ++r) {
      for_each_tap(op, [&](int to, int from, int tap) {
        for (int f = 0; f < op.out.maps; ++f) {
          for (int map = 0; map < op.in.maps; ++map) {
            const int c = to * op.out.maps + f, i = from * op.in.maps + map;
            const int k = tap * op.in.maps + map;
            y_(r, c) += weights(f, k) * x_(r, i);
            dx_(r, i) += weights(f, k) * dy_(r, c);
            weight_gradient(f, k) += x_(r, i) * dy_(r, c);
          }
        }
      });
      for (int c = 0; biased && c < y_.cols; ++c) {
        y_(r, c) += bias(0, c % op.out.maps);
        bias_gradient(0, c % op.out.maps) += dy_(r, c);
      }
    }
    EXPECT_TRUE(close(get(op.output), y_));
    EXPECT_TRUE(close(get(op.input_gradient), dx_));
    EXPECT_TRUE(close(get(op.weight_gradient), weight_gradient, 1e-5, 10));
    EXPECT_TRUE(close(get(op.bias_gradient), bias_gradient, 1e-5, 10));
  }

  void check_pooling(const Geometry& geometry, Window across_maps, PoolingKind kind, bool add) {
    ImagePooling op;
    prepare(op, geometry, add);
    x_ =
        tabulate(x_.rows, x_.cols, [&](int r, int c) { return std::round(2 * x_(r, c)); });  // ties
    op.input = input(x_);
    op.kind = kind;
    op.across_maps = across_maps;
    op.winners = put(std::vector<int32_t>(y_.values.size()));
    run([&] {
      device().run(op);
      device().run(Backward{op});
    });
    std::vector<std::vector<int>> windows(y_.cols);
    for_each_tap(op, [&](int to, int from, int) {
      for (int f = 0; f < op.out.maps; ++f) {
        for (int map = 0; map < op.in.maps; ++map) {
          const int offset = map - f + across_maps.padding;
          if (offset < 0 || offset >= across_maps.size) continue;
          windows[to * op.out.maps + f].push_back(from * op.in.maps + map);
        }
      }
    });
    for (int r = 0; r < kImages; ++r) {
      for (int c = 0; c < y_.cols; ++c) {
        std::vector<int> used = windows[c];
        const auto less = [&](int a, int b) { return x_(r, a) < x_(r, b); };
        if (kind == PoolingKind::kMax && !used.empty()) {
          used = {*std::max_element(used.begin(), used.end(), less)};
        }
        for (const int i : used) {
          y_(r, c) += x_(r, i) / used.size();
          dx_(r, i) += dy_(r, c) / used.size();
        }
      }
    }
    EXPECT_TRUE(close(get(op.output), y_));
    EXPECT_TRUE(close(get(op.input_gradient), dx_));
  }

  struct Moments {
    double mean = 0, variance = 0;
  };
  Moments moments(int unit, int units) const {
    Moments result;
    const double count = static_cast<double>(x_.values.size()) / units;
    for (size_t i = unit; i < x_.values.size(); i += units) result.mean += x_.values[i] / count;
    for (size_t i = unit; i < x_.values.size(); i += units) {
      result.variance += std::pow(x_.values[i] - result.mean, 2) / count;
    }
    return result;
  }

  // With `fused` there is a residual and a ReLU, and otherwise the gradient is turned in place.
  void check_batch_norm(int rows, int cols, int units, bool fused) {
    const Table parameters = random(2, units);
    const Table residual = fused ? random(rows, cols) : Table(rows, cols);
    Table running = tabulate(3, units, [](int r, int c) { return r < 2 ? 0.5 : c % 2; });
    Table parameter_gradient(2, units);
    BatchNorm op;
    op.input = input(x_ = y_ = dx_ = random(rows, cols, 2));
    const ConstView both = input(parameters);
    const View both_gradients = unset(2, units);
    op.scale = both.row_range(0, 1);
    op.shift = both.row_range(1, 1);
    if (fused) op.residual = input(residual);
    op.relu = fused;
    op.output = unset(rows, cols);
    op.running = put(running);
    op.running_rate = 0.25F;
    op.statistics = unset(2, units);
    op.output_gradient = put(dy_ = random(rows, cols));
    op.input_gradient = fused ? unset(rows, cols) : op.output_gradient;
    op.scale_gradient = both_gradients.row_range(0, 1);
    op.shift_gradient = both_gradients.row_range(1, 1);
    run([&] {
      device().run(op);
      device().run(Backward{op});
    });

    const double count = static_cast<double>(rows) * cols / units;
    for (int unit = 0; unit < units; ++unit) {
      const Moments batch = moments(unit, units);
      const double deviation = std::sqrt(batch.variance + op.epsilon);
      const auto normalized = [&](size_t i) { return (x_.values[i] - batch.mean) / deviation; };
      for (size_t i = unit; i < x_.values.size(); i += units) {
        y_.values[i] =
            parameters(0, unit) * normalized(i) + parameters(1, unit) + residual.values[i];
        if (fused && y_.values[i] <= 0) y_.values[i] = dy_.values[i] = 0;
        parameter_gradient(0, unit) += dy_.values[i] * normalized(i);
        parameter_gradient(1, unit) += dy_.values[i];
      }
      for (size_t i = unit; i < x_.values.size(); i += units) {
        const double through_statistics =
            (parameter_gradient(1, unit) + normalized(i) * parameter_gradient(0, unit)) / count;
        dx_.values[i] = parameters(0, unit) / deviation * (dy_.values[i] - through_statistics);
      }
      const double rate = running(2, unit) == 0 ? 1 : op.running_rate;
      running(0, unit) += rate * (batch.mean - running(0, unit));
      running(1, unit) += rate * (batch.variance * count / (count - 1) - running(1, unit));
      running(2, unit) = 1;
    }
    EXPECT_TRUE(close(get(op.output), y_));
    EXPECT_TRUE(close(get(op.running), running));
    EXPECT_TRUE(close(get(both_gradients), parameter_gradient, 1e-5, 10));
    EXPECT_TRUE(close(get(op.input_gradient), dx_));
    EXPECT_TRUE(same(get(op.output_gradient), fused ? dy_ : get(op.input_gradient)));
  }

  Table x_, y_, dx_, dy_;
};

TEST_P(DeviceImageTest, Convolution) {
  const Geometry geometries[] = {
      {{4, 5, 16}, {4, 5, 32}, {3, 1, 1}, {3, 1, 1}},    // whole tiles
      {{6, 6, 3}, {3, 3, 19}, {3, 2, 1}, {3, 2, 1}},     // as where a ResNet halves its images
      {{5, 4, 35}, {3, 2, 2}, {1, 2, 0}, {1, 2, 0}},     // with places that no window covers
      {{7, 9, 2}, {2, 10, 5}, {2, 3, 0}, {4, 1, 2}},     // and rows after the last window
      {{13, 23, 1}, {13, 23, 3}, {2, 1, 0}, {3, 1, 1}},  // several bands, overhanging
      {{1, 1, 1}, {3, 2, 1}, {5, 2, 4}, {2, 3, 3}}};     // mostly padding
  int variant = 0;
  for (const Geometry& geometry : geometries) {
    SCOPED_TRACE(variant);
    for (const bool add : {false, true}) check_convolution(geometry, (variant + add) % 2, add);
    ++variant;
  }
}

TEST_P(DeviceImageTest, Pooling) {
  for (const PoolingKind kind : {PoolingKind::kMax, PoolingKind::kAverage}) {
    check_pooling({{4, 4, 19}, {1, 1, 19}, {4, 4, 0}, {4, 4, 0}}, {}, kind, false);
    check_pooling({{7, 6, 5}, {4, 2, 5}, {3, 2, 1}, {2, 3, 0}}, {}, kind, true);
    check_pooling({{3, 4, 6}, {3, 4, 6}, {2, 1, 0}, {2, 1, 1}}, {2, 1, 0}, kind, false);
    check_pooling({{2, 2, 4}, {2, 2, 4}, {}, {}}, {3, 1, 1}, kind, true);
    check_pooling({{5, 4, 3}, {3, 2, 7}, {1, 2, 0}, {1, 2, 0}}, {}, kind, false);  // a shortcut
  }
}

TEST_P(DeviceImageTest, BatchNorm) {
  for (const bool fused : {false, true}) {
    check_batch_norm(3, 1107, 3, fused);
    check_batch_norm(1, 80, 16, fused);
    check_batch_norm(11, 77, 77, fused);
  }
}

TEST_P(DeviceImageTest, BatchNormKeepsASmallVarianceAndThenUsesIt) {
  x_ = tabulate(16, 6, [](int r, int c) { return 4096 + (r + c) % 3 / 4.0; });
  BatchNorm op;
  op.input = input(x_);
  op.scale = input(Table(1, 2, 1));
  op.shift = input(Table(1, 2));
  op.output = unset(16, 6);
  op.running = put(Table(3, 2));
  op.statistics = unset(2, 2);
  run([&] { device().run(op); });
  const Table running = get(op.running);
  EXPECT_NEAR(running(1, 0), moments(0, 2).variance * 48 / 47, 1e-6);

  op.training = false;
  op.input = input(Table(1, 6, 4097));
  op.output = unset(1, 6);
  run([&] { device().run(op); });
  EXPECT_TRUE(same(get(op.running), running));
  EXPECT_TRUE(close(get(op.output), Table(1, 6, 0.75 / std::sqrt(running(1, 0))), 1e-3));
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceImageTest);

}  // namespace
}  // namespace buna
