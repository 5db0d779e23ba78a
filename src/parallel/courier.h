#pragma once

#include <algorithm>
#include <vector>

#include "matrix/device.h"
#include "parallel/ranks.h"

namespace buna {

// Carries matrices between the ranks' devices by way of host memory, in pieces of bounded size.
// Both ends give views of the same shapes.
class Courier {
 public:
  Courier(Device& device, Ranks& ranks) : device_(device), ranks_(ranks) {}

  void send(int to, const std::vector<View>& matrices);
  void receive(int from, const std::vector<View>& matrices);
  // From the leader to the others.
  void broadcast(const std::vector<View>& matrices);

 private:
  template <typename Carry>
  void for_pieces(const std::vector<View>& matrices, const Carry& carry);

  Device& device_;
  Ranks& ranks_;
  std::vector<float> buffer_;
};

// Calls visit(first, count) for ranges of a matrix's rows, each of a few million elements at most.
template <typename Visit>
void for_row_blocks(ConstView matrix, const Visit& visit) {
  constexpr int kElements = 1 << 22;
  if (matrix.empty()) return;
  const int block = std::max(1, kElements / matrix.cols);
  for (int first = 0; first < matrix.rows; first += block) {
    visit(first, std::min(block, matrix.rows - first));
  }
}

}  // namespace buna
