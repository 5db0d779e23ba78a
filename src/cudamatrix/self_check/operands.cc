#include "cudamatrix/self_check/operands.h"

namespace buna {

std::vector<float> Operands::draw(size_t count, float low, float high) {
  std::vector<float> values(count);
  for (float& value : values) value = low + (high - low) * static_cast<float>(random_.uniform());
  return values;
}

View Operands::matrix(int rows, int cols, float low, float high) {
  const int64_t stride = padded_stride(cols + 1);
  return {array(draw(rows * stride, low, high)), rows, cols, stride};
}

View Operands::scratch(int rows, int cols, float low, float high) {
  const View view = matrix(rows, cols, low, high);
  readers_.pop_back();
  return view;
}

int32_t* Operands::indexes(int count, int limit) {
  std::vector<int32_t> values(count);
  for (int32_t& value : values) value = static_cast<int32_t>(random_.below(limit));
  return array(values);
}

SparseView Operands::sparse(int rows, int cols, int longest) {
  std::vector<int32_t> offsets{0};
  for (int r = 1; r <= rows; ++r) {
    offsets.push_back(offsets.back() + (r == rows ? longest : (r - 1) * 7 % (longest + 1)));
  }
  return {array(offsets), indexes(offsets.back(), cols), floats(offsets.back()), rows};
}

const StepState* Operands::step_state() {
  auto* state = keep<DeviceArray<StepState>>();
  state->upload_one({random_.bits()});
  return state->data();
}

void Operands::run(std::initializer_list<Operation> operations) {
  device.begin_step();
  for (const Operation& operation : operations) device.run(operation);
  device.end_step();
}

std::vector<std::vector<double>> Operands::contents() const {
  std::vector<std::vector<double>> all;
  all.reserve(readers_.size());
  for (const auto& read : readers_) all.push_back(read());
  return all;
}

}  // namespace buna
