#pragma once

#include "matrix/matrix.h"

namespace buna {

// Ones for the floor(size * (1 - sparsity)) values of largest magnitude, and zeros for the rest. Of
// equal values, the earlier are kept.
Matrix pruning_mask(ConstView values, double sparsity);

}  // namespace buna
