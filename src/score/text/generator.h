#pragma once

#include <cstdint>
#include <string>

#include "io/output.h"
#include "score/scoring_model.h"
#include "text/sentences.h"

namespace buna {

class Options;

struct GenerationOptions {
  int64_t count = 10;
  float temperature = 1;
  int32_t top_k = 0;  // 0 for all words
  std::string prompt;
  uint64_t seed = 0;
  int32_t max_length = 200;  // in the model's ids, beyond the prompt

  void add_to(Options& options);
  void check() const;
};

// Writes sampled sentences, a line each. A sentence depends on the seed and its line number, but
// not on the count or the threads. The prompt is its beginning or, for a reversed model, its end.
void generate_text(const ScoringModel& model, const GenerationOptions& options, int threads,
                   Output& out);

// The first such sentences that have so many tokens together, as ids in the model's direction.
Sentences generate_tokens(const ScoringModel& model, int64_t tokens, uint64_t seed, int threads);

}  // namespace buna
