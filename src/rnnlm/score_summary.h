#pragma once

#include <cstdint>
#include <string>

#include "rnnlm/sentence_scorer.h"

namespace buna {

// Totals over scored sentences.
struct ScoreSummary {
  int64_t sentences = 0;
  int64_t tokens = 0;  // with one end for each sentence
  int64_t unknown = 0;
  double log_prob = 0;
  double unknown_log_prob = 0;  // the unknown words' share of it
  double log_z = 0, squared_log_z = 0;

  // `scores` are normalized. `unk` is the unknown word's id.
  void add(const Sentences& text, const TokenScores& scores, int32_t unk);

  double perplexity() const;
  double perplexity_known() const;
  double log_z_mean() const;
  double log_z_deviation() const;
  std::string json() const;
};

}  // namespace buna
