#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "fit/fit_options.h"
#include "matrix/device.h"

namespace buna {

class Ranks;

struct FitStatus {
  int64_t step = 0;
  double epochs = 0, seconds = 0;
  double fraction = 0;  // of the budget
  double words_per_second = 0;
  std::optional<double> train_perplexity, dev_perplexity;  // the latest of each
};

// Called after every step. Returning false stops the run, as SIGINT does without an observer.
using FitObserver = std::function<bool(const FitStatus&)>;

// Raw text to a finished model directory. Throws Error if training keeps diverging or is told to
// stop; the directory then keeps its best model and a checkpoint. With an observer, it draws no
// progress bar and leaves signals alone.
void fit(Device& device, const FitOptions& options, const FitObserver& observer = {});
// The same with several processes, which all call it. Only the leader's observer is used.
void fit(Device& device, Ranks& ranks, const FitOptions& options, const FitObserver& observer = {});

}  // namespace buna
