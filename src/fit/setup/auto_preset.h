// The network and the settings that suit a text and a budget. docs/fit.md states the rule, and
// egs/librispeech/RESULTS.md has the runs behind it.
#pragma once

#include "fit/setup/preset.h"

namespace buna {

// It goes by nominal speeds, and so is the same in every run. `epochs` is the most there will be.
Recipe auto_recipe(const JobSize& job, double epochs, const FitOptions& options);

}  // namespace buna
