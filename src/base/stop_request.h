#pragma once

#include <csignal>

namespace buna {

// While one of these exists, the first SIGINT, SIGTERM or SIGUSR1 (a scheduler's usual warning)
// only sets a flag, so that a job can save its work. A second SIGINT or SIGTERM ends the process.
class StopRequest {
 public:
  StopRequest();
  ~StopRequest();
  StopRequest(const StopRequest&) = delete;
  StopRequest& operator=(const StopRequest&) = delete;

  bool made() const;

 private:
  struct sigaction old_interrupt_ {};
  struct sigaction old_terminate_ {};
  struct sigaction old_warning_ {};
};

}  // namespace buna
