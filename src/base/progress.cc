#include "base/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/log.h"

namespace buna {
namespace {

constexpr double kBarInterval = 0.2, kLogInterval = 10;
constexpr double kSecondsBeforeEstimate = 1;

bool stderr_is_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) && !(kind && std::string_view(kind) == "dumb");
}

size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

int percent(double fraction) { return static_cast<int>(100 * fraction); }

}  // namespace

Progress::Progress(std::string label)
    : label_(std::move(label)),
      on_terminal_(stderr_is_terminal()),
      next_time_(on_terminal_ ? 0 : kLogInterval) {}

Progress::~Progress() { set_status_line(""); }

void Progress::update(double fraction, std::string_view detail) {
  fraction = fraction > 0 ? std::min(fraction, 1.0) : 0;
  const double now = clock_.seconds();
  if (first_fraction_ < 0) {
    first_fraction_ = fraction;
    first_time_ = now;
  }
  if (now < next_time_) return;
  next_time_ = now + (on_terminal_ ? kBarInterval : kLogInterval);

  std::string status;
  const double elapsed = now - first_time_, done = fraction - first_fraction_;
  if (done > 0 && elapsed >= kSecondsBeforeEstimate) {
    status = fmt::format(", {} left", format_duration(elapsed * (1 - fraction) / done));
  }
  if (!detail.empty()) status += fmt::format(", {}", detail);
  if (on_terminal_) {
    // A line that reaches the last column wraps, and could then not be erased.
    set_status_line(progress_bar(label_, fraction, status, terminal_width() - 1));
  } else {
    BUNA_LOG("{}: {}%{}", label_, percent(fraction), status);
  }
}

std::string format_duration(double seconds) {
  const long long whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string progress_bar(std::string_view label, double fraction, std::string_view status,
                         size_t width) {
  const size_t cells = std::min<size_t>(width / 7, 30);
  const std::string filled(static_cast<size_t>(fraction * static_cast<double>(cells)), '=');
  return fmt::format("{} [{:<{}}] {:3}%{}", label, filled, cells, percent(fraction), status)
      .substr(0, width);
}

}  // namespace buna
