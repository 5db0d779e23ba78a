#pragma once

#include <string>

#include "rnnlm/fit/checkpoint.h"
#include "rnnlm/score_summary.h"

namespace buna {

// Logs an evaluation, and returns its line for metrics.jsonl.
std::string report_evaluation(const FitProgress& progress, double epochs, double seconds,
                              const ScoreSummary& dev);

}  // namespace buna
