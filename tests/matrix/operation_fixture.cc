#include "matrix/operation_fixture.h"

#include <cstring>
#include <numeric>

#include "matrix/device_array.h"

namespace buna {
namespace {

constexpr unsigned char kPoison = 0xff;  // NaN as a float or double, -1 as an index
constexpr size_t kMargin = 264;          // bytes before and after a region's rows
constexpr size_t kGap = 20;              // and between them

}  // namespace

Table tabulate(int rows, int cols, const std::function<double(int, int)>& element) {
  Table table(rows, cols);
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < cols; ++c) table(r, c) = element(r, c);
  }
  return table;
}

Table transposed(const Table& table) {
  return tabulate(table.cols, table.rows, [&](int r, int c) { return table(c, r); });
}

Table product(const Table& a, const Table& b) {
  return tabulate(a.rows, b.cols, [&](int r, int c) {
    double sum = 0;
    for (int k = 0; k < a.cols; ++k) sum += a(r, k) * b(k, c);
    return sum;
  });
}

double squared_norm(const Table& table) {
  return std::inner_product(table.values.begin(), table.values.end(), table.values.begin(), 0.0);
}

testing::AssertionResult close(const Table& got, const Table& wanted, double tolerance,
                               double unit) {
  if (got.rows != wanted.rows || got.cols != wanted.cols) {
    return testing::AssertionFailure() << "the shapes differ";
  }
  for (int r = 0; r < got.rows; ++r) {
    for (int c = 0; c < got.cols; ++c) {
      if (std::abs(got(r, c) - wanted(r, c)) <= tolerance * (unit + std::abs(wanted(r, c)))) {
        continue;
      }
      return testing::AssertionFailure()
             << "element (" << r << ", " << c << ") of " << got.rows << " x " << got.cols << " is "
             << got(r, c) << ", not " << wanted(r, c);
    }
  }
  return testing::AssertionSuccess();
}

void OperationTest::TearDown() {
  for (const Region& region : regions_) {
    Bytes now = contents(region);
    for (size_t r = 0; r < region.rows; ++r) {
      const size_t start = region.start + r * region.pitch;
      std::memcpy(&now[start], &region.first_contents[start], region.width);
    }
    EXPECT_TRUE(now == region.first_contents)
        << (region.rows == 0 ? "an input" : "memory around a result") << " has changed";
    device().release(region.memory, now.size());
  }
}

Table OperationTest::random(int rows, int cols, double deviation) {
  return tabulate(rows, cols,
                  [&](int, int) { return static_cast<float>(deviation * random_.gaussian()); });
}

std::vector<float> OperationTest::uniform(int count, double low, double high) {
  std::vector<float> values(count);
  for (float& value : values) value = low + (high - low) * random_.uniform();
  return values;
}

std::vector<int32_t> OperationTest::indexes_below(int limit, int count) {
  std::vector<int32_t> indexes(count);
  for (int32_t& index : indexes) index = random_.below(limit);
  return indexes;
}

std::vector<int32_t> OperationTest::distinct_indexes_below(int limit, int count) {
  std::vector<int32_t> indexes(limit);
  std::iota(indexes.begin(), indexes.end(), 0);
  random_.shuffle(indexes);
  indexes.resize(count);
  return indexes;
}

Table OperationTest::get(ConstView view) {
  const Matrix host = download(device(), view);
  return tabulate(view.rows, view.cols, [&](int r, int c) { return host(r, c); });
}

SparseView OperationTest::input(const SparseMatrix& matrix) {
  return {input(matrix.offsets), input(matrix.columns), input(matrix.values), matrix.rows()};
}

void OperationTest::run(const std::function<void()>& operation) {
  const auto snapshot = [&] {
    std::vector<Bytes> all;
    for (size_t i = regions_used_; i < regions_.size(); ++i) all.push_back(contents(regions_[i]));
    return all;
  };
  const std::vector<Bytes> start = snapshot();
  operation();
  const std::vector<Bytes> first_result = snapshot();
  for (size_t i = 0; i < start.size(); ++i) {
    device().upload(regions_[regions_used_ + i].memory, start[i].data(), start[i].size());
  }
  const Device::Counters before = device().counters();
  operation();
  EXPECT_EQ(device().counters().allocations, before.allocations);
  EXPECT_EQ(device().counters().waits, before.waits);
  EXPECT_TRUE(snapshot() == first_result) << "the second run gave other bits";
  regions_used_ = regions_.size();
}

View OperationTest::place(const Table& table, bool constant) {
  const std::vector<float> values(table.values.begin(), table.values.end());
  void* data = place(values.data(), table.rows, table.cols * sizeof(float), constant);
  return {static_cast<float*>(data), table.rows, table.cols, table.cols + int64_t{kGap / 4}};
}

void* OperationTest::place(const void* rows, size_t count, size_t width, bool constant) {
  const size_t pitch = width + kGap;
  Bytes bytes(2 * kMargin + count * pitch, kPoison);
  for (size_t r = 0; width > 0 && r < count; ++r) {
    std::memcpy(&bytes[kMargin + r * pitch], static_cast<const char*>(rows) + r * width, width);
  }
  void* memory = device().allocate(bytes.size());
  device().upload(memory, bytes.data(), bytes.size());
  regions_.push_back({memory, std::move(bytes), kMargin, constant ? 0 : count, width, pitch});
  return static_cast<char*>(memory) + kMargin;
}

OperationTest::Bytes OperationTest::contents(const Region& region) {
  Bytes bytes(region.first_contents.size());
  device().download(bytes.data(), region.memory, bytes.size());
  return bytes;
}

}  // namespace buna
