#pragma once

#include <string>
#include <string_view>

#include "base/stopwatch.h"

namespace buna {

// Shows how far a long job has come: as a bar when standard error is a terminal, and otherwise as
// a log line every ten seconds.
class Progress {
 public:
  explicit Progress(std::string label);
  // Removes the bar.
  ~Progress();

  // Whether update() would show anything now; ask first if the detail is costly to get.
  bool due() const { return clock_.seconds() >= next_time_; }
  // `fraction` runs to 1. It may start above 0, as in a resumed job.
  void update(double fraction, std::string_view detail = {});

 private:
  std::string label_;
  bool on_terminal_;
  Stopwatch clock_;
  double next_time_;
  double first_time_ = 0, first_fraction_ = -1;
};

// Such as `42s`, `3m07s` or `2h05m`.
std::string format_duration(double seconds);

// One line of at most `width` bytes: `label [=====     ]  50% status`.
std::string progress_bar(std::string_view label, double fraction, std::string_view status,
                         size_t width);

}  // namespace buna
