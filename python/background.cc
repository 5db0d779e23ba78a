#include <chrono>
#include <future>

#include "base/cancellation.h"
#include "bindings.h"
#include "capi/cancellable.h"

namespace buna {

void run_interruptibly(const std::function<void(const std::atomic<bool>& stop)>& work,
                       const std::function<void()>& poll) {
  std::atomic<bool> stop{false};
  std::future<void> result = std::async(std::launch::async, [&] {
    set_cancellation_flag(&stop);
    work(stop);
  });
  const auto wait_a_little = [&] {
    const nb::gil_scoped_release unlocked;
    return result.wait_for(std::chrono::milliseconds(kCancellationPollMilliseconds));
  };
  try {
    for (bool done = false; !done;) {
      done = wait_a_little() == std::future_status::ready;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (poll) poll();
    }
  } catch (const std::exception&) {
    stop = true;
    const nb::gil_scoped_release unlocked;
    result.wait();
    throw;
  }
  result.get();
}

}  // namespace buna
