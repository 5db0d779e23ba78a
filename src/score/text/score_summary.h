#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "rnnlm/token_scores.h"
#include "text/sentences.h"

namespace buna {

// Totals over scored sentences.
struct ScoreSummary {
  int64_t sentences = 0;
  int64_t tokens = 0;  // with one end for each sentence
  int64_t unknown = 0;
  double log_prob = 0;
  double unknown_log_prob = 0;  // the unknown words' share of it
  int64_t predictions = 0;      // of the network: more than `tokens` if it spelt those in pieces
  double log_z = 0, squared_log_z = 0;
  // These only add to json().
  bool has_pieces = false;
  std::optional<double> arpa_weight = std::nullopt;

  // `scores` are normalized. `unk` is the unknown word's id.
  void add(const Sentences& text, const TokenScores& scores, int32_t unk);
  // Its two halves, for tokens that are not the network's own.
  void add_sentences(const Sentences& text, const TokenScores& scores);
  void add_token(double token_log_prob, bool known);

  double perplexity() const;
  double perplexity_known() const;
  double log_z_mean() const;
  double log_z_deviation() const;
  std::string json() const;
};

}  // namespace buna
