// Lets a background thread be called off while it waits, say for a pipe that has gone quiet.
#pragma once

#include <atomic>

#include "base/error.h"

namespace buna {

// A thread that can be called off points this at its flag. Its long waits then wake up now and
// then, to call throw_if_cancelled().
inline thread_local const std::atomic<bool>* cancellation_flag = nullptr;
constexpr int kCancellationPollMilliseconds = 50;

inline void throw_if_cancelled() {
  if (cancellation_flag && *cancellation_flag) fail("cancelled");
}

}  // namespace buna
