#include "rnnlm/score_summary.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace buna {

void ScoreSummary::add(const Sentences& text, const TokenScores& scores, int32_t unk) {
  sentences += text.size();
  tokens += text.tokens();
  for (int64_t i = 0, token = 0; i < text.size(); ++i, ++token) {
    for (const int32_t word : text[i]) {
      if (word == unk) {
        ++unknown;
        unknown_log_prob += scores.log_prob(token);
      }
      ++token;
    }
  }
  for (int64_t token = 0; token < text.tokens(); ++token) {
    const double normalizer = scores.log_normalizers[token];
    log_prob += scores.log_prob(token);
    log_z += normalizer;
    squared_log_z += normalizer * normalizer;
  }
}

double ScoreSummary::perplexity() const { return std::exp(-log_prob / tokens); }

double ScoreSummary::perplexity_known() const {
  return std::exp((unknown_log_prob - log_prob) / (tokens - unknown));
}

double ScoreSummary::log_z_mean() const { return log_z / tokens; }

double ScoreSummary::log_z_deviation() const {
  return std::sqrt(std::max(squared_log_z / tokens - log_z_mean() * log_z_mean(), 0.0));
}

std::string ScoreSummary::json() const {
  return nlohmann::ordered_json{
      {"sentences", sentences},     {"tokens", tokens},
      {"unknown", unknown},         {"log_prob", log_prob},
      {"perplexity", perplexity()}, {"perplexity_known", perplexity_known()},
      {"log_z_mean", log_z_mean()}, {"log_z_deviation", log_z_deviation()}}
      .dump();
}

}  // namespace buna
