// What the tests of Device's operations share. Their references are plain loops in double
// precision, written from the contracts and not from the formulas that the back ends use.
#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <vector>

#include "base/random.h"
#include "matrix/matrix.h"
#include "support/devices.h"

namespace buna {

// A reference matrix.
struct Table {
  int rows = 0, cols = 0;
  std::vector<double> values;

  Table() = default;
  Table(int rows, int cols, double value = 0)
      : rows(rows), cols(cols), values(static_cast<size_t>(rows) * cols, value) {}
  double& operator()(int r, int c) { return values[r * cols + c]; }
  double operator()(int r, int c) const { return values[r * cols + c]; }
};

Table tabulate(int rows, int cols, const std::function<double(int, int)>& element);
Table transposed(const Table& table);
Table product(const Table& a, const Table& b);
double squared_norm(const Table& table);
inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

template <typename T>
Table as_row(const std::vector<T>& values) {
  return tabulate(1, values.size(), [&](int, int c) { return values[c]; });
}

// Whether each element is within tolerance * (unit + |wanted|). NaN never is.
testing::AssertionResult close(const Table& got, const Table& wanted, double tolerance = 1e-5,
                               double unit = 1);
inline testing::AssertionResult same(const Table& got, const Table& wanted) {
  return close(got, wanted, 0);
}

struct Shape {
  int rows, cols;
};

// Empty, single, prime, and wider or taller than any block or vector.
inline constexpr Shape kShapes[] = {{0, 5},  {3, 0},    {1, 1},    {7, 13},
                                    {5, 64}, {3, 1031}, {1201, 3}, {131, 257}};

// Whatever a test puts on the device is misaligned and surrounded by NaN, which spoils any result
// that reads it. The test fails if the surroundings, or an input, have changed at its end.
class OperationTest : public DeviceTest {
 protected:
  void TearDown() override;

  // Gaussian values that single precision holds exactly.
  Table random(int rows, int cols, double deviation = 1);
  std::vector<float> uniform(int count, double low, double high);
  std::vector<int32_t> indexes_below(int limit, int count);
  std::vector<int32_t> distinct_indexes_below(int limit, int count);

  View put(const Table& table) { return place(table, false); }
  ConstView input(const Table& table) { return place(table, true); }
  View unset(int rows, int cols) { return put(Table(rows, cols, NAN)); }
  // What an operation with this beta starts from: NaN if it must not read it.
  View put_if_read(const Table& table, float beta) {
    return beta == 0 ? unset(table.rows, table.cols) : put(table);
  }
  Table get(ConstView view);

  template <typename T>
  T* put(const std::vector<T>& values) {
    return static_cast<T*>(place(values.data(), 1, values.size() * sizeof(T), false));
  }
  template <typename T>
  const T* input(const std::vector<T>& values) {
    return static_cast<T*>(place(values.data(), 1, values.size() * sizeof(T), true));
  }
  template <typename T>
  T* put_one(const T& value) {
    return put(std::vector<T>{value});
  }
  template <typename T>
  const T* input_one(const T& value) {
    return input(std::vector<T>{value});
  }
  template <typename T>
  T get_one(const T* address) {
    T value;
    device().download(&value, address, sizeof(T));
    return value;
  }
  template <typename T>
  Table get(const T* address, int count) {
    std::vector<T> values(count);
    device().download(values.data(), address, count * sizeof(T));
    return as_row(values);
  }
  SparseView input(const SparseMatrix& matrix);

  // Runs `operation` twice from the same memory, which was put there since the last run. It must
  // leave the same bits both times, never
  // wait, and not allocate the second time.
  void run(const std::function<void()>& operation);

 private:
  using Bytes = std::vector<unsigned char>;
  struct Region {
    void* memory;
    Bytes first_contents;
    size_t start, rows, width, pitch;  // of the part that may change
  };

  View place(const Table& table, bool constant);
  void* place(const void* rows, size_t count, size_t width, bool constant);
  Bytes contents(const Region& region);

  Random random_{1};
  std::vector<Region> regions_;
  size_t regions_used_ = 0;  // by the runs so far
};

}  // namespace buna
