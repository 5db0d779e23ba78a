#pragma once

#include <optional>
#include <string>

#include "fit/records/checkpoint.h"
#include "fit/records/metrics.h"

namespace buna {

// Training has left the model far worse than it began.
struct Divergence {
  const char* text;  // training or dev
  double perplexity;
};

// Follows the objective of the training steps, to notice divergence and to draw curves.
class TrainingMonitor {
 public:
  // A new model starts as a unigram, and is measured against that. An adapted one may start far
  // worse on a new kind of text, so it is measured against its `base_perplexity` there, or chance.
  TrainingMonitor(int32_t vocab_size, std::optional<double> base_perplexity)
      : vocab_size_(vocab_size), base_perplexity_(base_perplexity) {}

  // At the start, and after a rollback. `clipped_steps` is the trainer's total, here and below.
  void restart(const FitProgress& progress, int64_t clipped_steps);

  // Adds the objective of some steps, and what a unigram gives their words. Throws Divergence.
  void add(const ObjectiveSums& sums, double unigram_log_prob);
  // Whether it is far worse than chance and than the base model.
  bool is_hopeless(double perplexity) const { return !(perplexity < hopeless_perplexity()); }
  std::optional<double> recent_perplexity() const { return recent_perplexity_; }

  bool point_due(double fraction_used) const;
  // Without its epochs, seconds and rate.
  CurvePoint take_point(const FitProgress& progress, double fraction_used, int64_t clipped_steps);

 private:
  struct Mark {
    int64_t step = 0, tokens = 0, clipped_steps = 0;
    double seconds_trained = 0, fraction_used = 0;
  };

  double hopeless_perplexity() const;

  int32_t vocab_size_;
  std::optional<double> base_perplexity_;
  ObjectiveSums unjudged_, since_point_;
  double unjudged_unigram_log_prob_ = 0;
  std::optional<double> recent_perplexity_;
  Mark last_point_;
};

}  // namespace buna
