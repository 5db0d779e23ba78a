#pragma once

#include "matrix/device_array.h"
#include "parallel/ranks.h"

namespace buna {

// For matrices of which each rank keeps a range of the columns: Ranks::own_share() of them.
class ColumnExchange {
 public:
  ColumnExchange(Device& device, const Ranks& ranks, Collectives& collectives)
      : device_(device), ranks_(ranks), collectives_(collectives), parts_(device) {}

  // Gives every rank the whole matrix.
  void gather(ConstView own, View whole);
  // Starts to sum the ranks' whole matrices. After Collectives::finish(), the result holds this
  // rank's columns of the sum, until the next call.
  View start_sum(ConstView whole);

 private:
  Span<float> make_parts(ConstView whole);
  View part(ConstView whole, int rank) const;

  Device& device_;
  const Ranks& ranks_;
  Collectives& collectives_;
  DeviceMatrix parts_;  // the ranks' columns, one below the other
};

}  // namespace buna
