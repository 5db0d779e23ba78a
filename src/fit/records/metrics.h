#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fit/records/checkpoint.h"
#include "score/text/score_summary.h"

namespace buna {

// Logs an evaluation, and returns its line for metrics.jsonl. If the tokens of `dev` are pieces,
// `word_tokens` is the number of words and ends that they spell. A `provisional` one is of part of
// the dev text.
std::string report_evaluation(const FitProgress& progress, double epochs, double seconds,
                              const ScoreSummary& dev, std::optional<int64_t> word_tokens,
                              bool provisional = false);

// Training since the point before.
struct CurvePoint {
  int64_t step = 0;
  double epochs = 0, seconds = 0;
  double train_perplexity = 0, learning_rate = 0;
  double clipped = 0;  // the share of steps
  double words_per_second = 0;

  std::string line() const;  // for curves.jsonl
};

}  // namespace buna
