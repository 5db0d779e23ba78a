#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/stopwatch.h"

namespace buna {

// Shows how far a long job has come: as a bar when standard error is a terminal, and otherwise as
// a log line every ten seconds.
class Progress {
 public:
  // kIfLong is for work that is often over at once, and that a library does in silence.
  enum class Shown { kAlways, kIfLong };

  explicit Progress(std::string label, Shown shown = Shown::kIfLong);
  // Removes the bar.
  ~Progress();

  // Whether update() would show anything now; ask first if the detail is costly to get.
  bool due() const { return clock_.seconds() >= next_time_; }
  // `share` runs to 1. It may start above 0, as in a resumed job. Without one, as for a pipe, a
  // terminal gets the detail alone, and a log nothing.
  void update(std::optional<double> share, std::string_view detail = {});

 private:
  std::string label_;
  bool on_terminal_, drawn_ = false;
  Stopwatch clock_;
  double next_time_;
  double first_time_ = 0, first_fraction_ = -1;
};

// Such as `42s`, `3m07s` or `2h05m`.
std::string format_duration(double seconds);

// One line of at most `width` bytes: `label [=====     ]  50%, status`. It leaves out the last
// fields of the status, each of which starts with a comma, as far as it must.
std::string progress_bar(std::string_view label, double fraction, std::string_view status,
                         size_t width);

}  // namespace buna
