// A small use of every operation, which reaches each of its kernels. Sizes are odd, and a little
// past a warp or a block.
#pragma once

#include "cudamatrix/self_check/operands.h"

namespace buna {

// Does not link for an operation without a sample.
template <typename Op>
void run_sample(Operands& in);

#define BUNA_DECLARE(Op) \
  template <>            \
  void run_sample<Op>(Operands & in);
BUNA_FOR_OPERATIONS(BUNA_DECLARE)
#undef BUNA_DECLARE

// These serve the trial step too. A projection of 0 is none.
Lstm sample_lstm(Operands& in, int steps, int sequences, int cells, int projection, int delay = 1);
// Its basis is as good as any with other signs, so only its spectrum is among the contents.
NaturalGradientUpdate sample_update(Operands& in, int rank, int dim);

}  // namespace buna
