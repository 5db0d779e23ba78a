#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "matrix/device_array.h"
#include "parallel/ranks.h"

namespace buna {

// Sums gradients over the ranks, so that each has what one would have on the joint minibatch. Every
// rank makes the same calls. With one rank they change nothing.
class GradientExchange {
 public:
  GradientExchange(Device& device, Ranks& ranks);

  // Starts a sum in place, which goes on beside later operations until finish(). The gradient is
  // some whole rows of a DeviceMatrix.
  void start_sum(View gradient);
  void finish();

  struct Rows {
    Span<const int32_t> ids;  // rising, in host memory
    const int32_t* device_ids;
    View gradient;
  };

  // For a table of which each rank has touched a few rows: row i of `gradient` belongs to row
  // ids[i]. Returns all rows that any rank touched, valid until the next call. Includes finish().
  Rows sum_rows(Span<const int32_t> ids, ConstView gradient);

  Collectives& collectives() { return *collectives_; }

 private:
  Device& device_;
  Ranks& ranks_;
  std::unique_ptr<Collectives> collectives_;
  std::vector<int32_t> ids_;
  DeviceArray<int32_t> device_ids_;
  DeviceSparseMatrix placement_;
  DeviceMatrix rows_;
};

}  // namespace buna
