// Made-up arguments for operations. The same calls give the same values on every device.
#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <memory>
#include <vector>

#include "base/random.h"
#include "matrix/device_array.h"

namespace buna {

class Operands {
 public:
  explicit Operands(Device& device) : device(device) {}

  // Its rows have gaps between them, which contents() covers too.
  View matrix(int rows, int cols, float low = -1, float high = 1);
  float* floats(int count, float low = -1, float high = 1) {
    return matrix(1, count, low, high).data;
  }
  // Its values are not among the contents, for an operation that leaves them undefined.
  View scratch(int rows, int cols, float low = -1, float high = 1);
  int32_t* indexes(int count, int limit);
  // Row r has r * 7 % (longest + 1) entries, and the last row `longest`.
  SparseView sparse(int rows, int cols, int longest);

  // T is made of Numbers.
  template <typename T, typename Number = T>
  T* array(const std::vector<T>& values) {
    const auto array = keep<DeviceArray<Number>>();
    array->upload(
        {reinterpret_cast<const Number*>(values.data()), values.size() * kNumbers<T, Number>});
    readers_.emplace_back([array] {
      const std::vector<Number> numbers = array->download();
      return std::vector<double>(numbers.begin(), numbers.end());
    });
    return reinterpret_cast<T*>(array->data());
  }
  const StepState* step_state();

  // As one step, so that a device may join them.
  void run(std::initializer_list<Operation> operations);

  // Each operand's numbers, in the order of their making.
  std::vector<std::vector<double>> contents() const;

  Device& device;

 private:
  template <typename T, typename Number>
  static constexpr size_t kNumbers = sizeof(std::array<T, 1>) / sizeof(Number);

  template <typename Memory>
  Memory* keep() {
    return static_cast<Memory*>(kept_.emplace_back(std::make_shared<Memory>(device)).get());
  }
  std::vector<float> draw(size_t count, float low, float high);

  Random random_{1};
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<std::function<std::vector<double>()>> readers_;
};

}  // namespace buna
