#include "base/stop_request.h"

#include <atomic>

namespace buna {
namespace {

std::atomic<bool> requested{false};

}  // namespace

StopRequest::StopRequest() {
  requested = false;
  struct sigaction action {};
  action.sa_handler = [](int) { requested = true; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  sigaction(SIGINT, &action, &old_interrupt_);
  sigaction(SIGTERM, &action, &old_terminate_);
  // A rank may get one warning twice: from the scheduler, and passed on by mpirun.
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, &old_warning_);
}

StopRequest::~StopRequest() {
  sigaction(SIGINT, &old_interrupt_, nullptr);
  sigaction(SIGTERM, &old_terminate_, nullptr);
  sigaction(SIGUSR1, &old_warning_, nullptr);
}

bool StopRequest::made() const { return requested; }

}  // namespace buna
