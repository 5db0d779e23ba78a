#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace buna {

// An exchange that the network has broken never ends, and neither does a wait for the card. So a
// thread looks for such faults, and aborts the exchanges; the wait then ends, with wrong results.
class ExchangeWatch {
 public:
  // `poll` returns a fault, or "". `abort` is called once: at a fault, or else by the destructor.
  ExchangeWatch(std::function<std::string()> poll, std::function<void()> abort,
                double seconds_to_leave = 10);
  ~ExchangeWatch();

  // Throws Error once the exchanges are aborted.
  void check() const;
  // The same, or else makes the call, which `poll` and `abort` do not interrupt.
  void start(const std::function<void()>& exchange);
  // Encloses a wait of a process that is failing, whose exchanges others may never join. They are
  // aborted if it lasts `seconds_to_leave`.
  void set_leaving(bool leaving) { leaving_ = leaving; }

 private:
  void watch();

  std::function<std::string()> poll_;
  std::function<void()> abort_;
  double seconds_to_leave_;
  std::atomic<bool> leaving_{false};
  mutable std::mutex mutex_;
  std::condition_variable ended_;
  bool ending_ = false;
  std::string fault_;
  std::thread thread_{[this] { watch(); }};
};

}  // namespace buna
