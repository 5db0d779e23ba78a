// A layer's values for a batch of sequences.
#pragma once

#include <algorithm>

#include "matrix/device_array.h"

namespace buna {

// Step t of sequence n is row t * sequences + n.
struct BatchShape {
  int steps = 0;
  int sequences = 0;
  // Where processes split a batch: this one's place in it, and how many sequences the others have.
  int first_sequence = 0;
  int other_sequences = 0;

  int positions() const { return steps * sequences; }
};

// The values are stored after a few steps of history, so that a delayed value is only a view.
class Sequence {
 public:
  Sequence(Device& device, int dim)
      : device_(device), dim_(dim), values_(device), gradient_(device) {}

  int dim() const { return dim_; }
  BatchShape shape() const { return shape_; }
  void keep_history(int steps) { history_ = std::max(history_, steps); }

  // Makes room for a batch. Its history is zeros or, with `continued`, the end of the last batch,
  // which must have had the same sequences and at least as many steps.
  void begin(BatchShape shape, bool continued);

  // Row (t, n) is the value at step t - delay.
  View values(int delay = 0) const {
    return values_.view().row_range((history_ - delay) * shape_.sequences, shape_.positions());
  }
  // The values, after `steps` steps of history.
  View with_history(int steps) const {
    return values_.view().row_range((history_ - steps) * shape_.sequences,
                                    (steps + shape_.steps) * shape_.sequences);
  }

  // Makes room for the derivative of values(), which is empty until then.
  View make_gradient() { return gradient_.resize(shape_.positions(), dim_); }
  View gradient() const { return gradient_.view(); }

 private:
  Device& device_;
  int dim_;
  int history_ = 0;
  BatchShape shape_;
  DeviceMatrix values_, gradient_;
};

}  // namespace buna
