#pragma once

#include <atomic>

namespace buna {

// Sets this thread's cancellation_flag from another shared object. One that hides its symbols has a
// copy of that variable, which the libraries never read.
void set_cancellation_flag(const std::atomic<bool>* flag);

}  // namespace buna
