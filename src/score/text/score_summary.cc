#include "score/text/score_summary.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace buna {

void ScoreSummary::add(const Sentences& text, const TokenScores& scores, int32_t unk) {
  add_sentences(text, scores);
  for (int64_t i = 0, token = 0; i < text.size(); ++i) {
    for (const int32_t word : text[i]) add_token(scores.log_prob(token++), word != unk);
    add_token(scores.log_prob(token++), true);
  }
}

void ScoreSummary::add_sentences(const Sentences& text, const TokenScores& scores) {
  sentences += text.size();
  predictions += text.tokens();
  for (const double normalizer : scores.log_normalizers) {
    log_z += normalizer;
    squared_log_z += normalizer * normalizer;
  }
}

void ScoreSummary::add_token(double token_log_prob, bool known) {
  ++tokens;
  log_prob += token_log_prob;
  if (known) return;
  ++unknown;
  unknown_log_prob += token_log_prob;
}

double ScoreSummary::perplexity() const { return std::exp(-log_prob / tokens); }

double ScoreSummary::perplexity_known() const {
  return std::exp((unknown_log_prob - log_prob) / (tokens - unknown));
}

double ScoreSummary::log_z_mean() const { return log_z / predictions; }

double ScoreSummary::log_z_deviation() const {
  return std::sqrt(std::max(squared_log_z / predictions - log_z_mean() * log_z_mean(), 0.0));
}

std::string ScoreSummary::json() const {
  nlohmann::ordered_json totals{
      {"sentences", sentences},     {"tokens", tokens},
      {"unknown", unknown},         {"log_prob", log_prob},
      {"perplexity", perplexity()}, {"perplexity_known", perplexity_known()},
      {"log_z_mean", log_z_mean()}, {"log_z_deviation", log_z_deviation()}};
  if (has_pieces) {
    totals["pieces"] = predictions;
    totals["perplexity_per_piece"] = std::exp(-log_prob / predictions);
  }
  if (arpa_weight) totals["arpa_weight"] = *arpa_weight;
  return totals.dump();
}

}  // namespace buna
