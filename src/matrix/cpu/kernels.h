// The CPU back end's operations; their contracts are Device's. Each runs the vector code for the
// best instruction set that the processor has.
#pragma once

#include "matrix/cpu/context.h"

namespace buna::cpu {

const char* instruction_set();

#define BUNA_DECLARE(Op) void run(Context& context, const Op& op);
BUNA_FOR_OPERATIONS(BUNA_DECLARE)
#undef BUNA_DECLARE
inline void run(Context& /*context*/, const FinishBackground& /*op*/) {}

// Defines run() for an operation as the best of the versions that Highway has made of `function`.
#define BUNA_DISPATCH(Op, function) \
  HWY_EXPORT(function);             \
  void run(Context& context, const Op& op) { HWY_DYNAMIC_DISPATCH(function)(context, op); }

}  // namespace buna::cpu
