#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace buna {

// Where training stands at an update. The caller counts, and keeps the counts in its checkpoint.
struct UpdateTime {
  int64_t number = 1;  // of this update, from 1
  double samples = 1;  // in this minibatch, whose gradient is a sum over them
  // Before this minibatch.
  int64_t samples_seen = 0;
  double epochs = 0;

  float rate_scale = 1;  // for a warm-up, a decay or a retreat
  uint64_t seed = 0;     // of this update's noise
};

// A rate, a momentum or a noise level that changes in steps.
struct Schedule {
  struct Piece {
    double epochs, value;
  };
  static constexpr double kPerMinibatch = 0, kPerSample = 1;

  Schedule(double value = 0) : pieces{{1, value}} {}  // NOLINT(google-explicit-constructor)

  // VALUE[xEPOCHS][,VALUE[xEPOCHS]]...[/sample|/minibatch|/SAMPLES|/tau][@EPOCH_SIZE]. With /tau
  // the values are time constants, in samples. Throws Error.
  static Schedule parse(std::string_view text);

  double at(const UpdateTime& time) const;
  // For a momentum: the value, raised to the number of units in the minibatch.
  double compounded(const UpdateTime& time) const;
  double largest() const;

  std::vector<Piece> pieces;   // the last one lasts for ever
  std::optional<double> unit;  // the samples that a value is for
  int64_t epoch_size = 0;      // in samples; 0 is a pass over the data
};

}  // namespace buna
