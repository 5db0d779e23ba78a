#include "nnet/sequence.h"

#include "base/error.h"

namespace buna {

void Sequence::begin(BatchShape shape, bool continued) {
  const int sequences = shape.sequences;
  if (continued) {
    BUNA_ASSERT(sequences == shape_.sequences && shape.steps <= shape_.steps);
    // In runs no longer than the last batch, so that a copy never overlaps itself.
    for (int step = 0; step < history_; step += shape_.steps) {
      const int rows = std::min(shape_.steps, history_ - step) * sequences;
      device_.copy(values_.view().row_range((step + shape_.steps) * sequences, rows),
                   values_.view().row_range(step * sequences, rows));
    }
  }
  shape_ = shape;
  const View all = values_.resize((history_ + shape.steps) * sequences, dim_);
  if (!continued) device_.fill(all.row_range(0, history_ * sequences), 0);
}

}  // namespace buna
