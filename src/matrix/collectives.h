#pragma once

#include "base/span.h"
#include "matrix/matrix.h"

namespace buna {

// Exchanges of device memory between the processes of a job, all in place. Every process starts the
// same ones in the same order. One comes after the device's earlier operations and runs beside its
// later ones, which must leave that memory alone until finish(). All processes get the same bits.
class Collectives {
 public:
  virtual ~Collectives() = default;

  virtual void start_sum(Span<float> values) = 0;
  virtual void start_sum(Span<double> values) = 0;
  // `parts` has an equal part for each process. Each gets the sum of its own part only.
  virtual void start_sum_parts(Span<float> parts) = 0;
  // Each process gives its own part, and gets the others.
  virtual void start_gather(Span<float> parts) = 0;
  virtual void start_broadcast(Span<float> values, int from) = 0;
  // Later operations of the device come after all that was started.
  virtual void finish() = 0;
};

// The memory from a view's first element to its last.
inline Span<float> extent_of(View view) {
  if (view.empty()) return {};
  return {view.data, static_cast<size_t>((view.rows - 1) * view.stride + view.cols)};
}

}  // namespace buna
