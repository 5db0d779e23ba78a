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
constexpr double kSecondsBeforeEstimate = 1, kLongSeconds = 0.5;
constexpr size_t kMostColumns = 80;

bool stderr_is_terminal() {
  const char* kind = std::getenv("TERM");
  return logs_to_terminal() && !(kind && std::string_view(kind) == "dumb");
}

size_t terminal_width() {
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? std::min<size_t>(size.ws_col, kMostColumns) : kMostColumns;
}

int percent(double fraction) { return static_cast<int>(100 * fraction); }

}  // namespace

Progress::Progress(std::string label, Shown shown)
    : label_(std::move(label)), on_terminal_(stderr_is_terminal()), next_time_(kLogInterval) {
  if (on_terminal_) next_time_ = shown == Shown::kAlways ? 0 : kLongSeconds;
  if (shown == Shown::kIfLong && !is_program()) next_time_ = INFINITY;
}

Progress::~Progress() {
  if (drawn_) set_status_line("");
}

void Progress::update(std::optional<double> share, std::string_view detail) {
  const double fraction = share > 0.0 ? std::min(*share, 1.0) : 0, now = clock_.seconds();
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
    const size_t width = terminal_width() - 1;
    set_status_line(
        share ? progress_bar(label_, fraction, status, width)
              : fmt::format("{} for {}{}", label_, format_duration(now), status).substr(0, width));
    drawn_ = true;
  } else if (share) {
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
  const size_t cells = width / 7;
  const std::string filled(static_cast<size_t>(fraction * static_cast<double>(cells)), '=');
  std::string line =
      fmt::format("{} [{:<{}}] {:3}%{}", label, filled, cells, percent(fraction), status);
  if (line.size() > width) line.resize(std::min(line.rfind(',', width), width));
  return line;
}

}  // namespace buna
