#include "cudamatrix/exchange_watch.h"

#include <chrono>
#include <utility>

#include "base/error.h"
#include "base/stopwatch.h"

namespace buna {

ExchangeWatch::ExchangeWatch(std::function<std::string()> poll, std::function<void()> abort,
                             double seconds_to_leave)
    : poll_(std::move(poll)), abort_(std::move(abort)), seconds_to_leave_(seconds_to_leave) {}

ExchangeWatch::~ExchangeWatch() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  ended_.notify_one();
  thread_.join();
}

void ExchangeWatch::check() const {
  const std::lock_guard lock(mutex_);
  if (!fault_.empty()) throw Error(fault_);
}

void ExchangeWatch::start(const std::function<void()>& exchange) {
  const std::lock_guard lock(mutex_);
  if (!fault_.empty()) throw Error(fault_);
  exchange();
}

void ExchangeWatch::watch() {
  constexpr std::chrono::milliseconds kInterval{50};
  std::unique_lock lock(mutex_);
  Stopwatch wait;
  while (fault_.empty() && !ended_.wait_for(lock, kInterval, [&] { return ending_; })) {
    if (!leaving_) wait = {};
    const bool stuck = leaving_ && wait.seconds() >= seconds_to_leave_;
    fault_ = stuck ? "the other ranks did not join an exchange" : poll_();
  }
  abort_();
}

}  // namespace buna
