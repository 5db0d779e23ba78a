#include "fit/records/metrics.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "rnnlm/training/objective_tracker.h"

namespace buna {

std::string report_evaluation(const FitProgress& progress, double epochs, double seconds,
                              const ScoreSummary& dev, std::optional<int64_t> word_tokens,
                              bool provisional) {
  const double train_perplexity = std::exp(-log_probability(progress.sums));
  const double per_word = std::exp(-dev.log_prob / word_tokens.value_or(dev.tokens));
  const std::string detail = word_tokens
                                 ? fmt::format("per piece ({:.2f} per word)", per_word)
                                 : fmt::format("({:.2f} on known words)", dev.perplexity_known());
  BUNA_LOG(
      "Epoch {:.2f}: {}dev perplexity {:.2f} {}, training {:.2f}, log Z "
      "{:.2f} +- {:.2f}",
      epochs, provisional ? "provisional " : "", dev.perplexity(), detail, train_perplexity,
      dev.log_z_mean(), dev.log_z_deviation());
  nlohmann::ordered_json line{{"step", progress.step},
                              {"epochs", epochs},
                              {"tokens", progress.tokens},
                              {"seconds", seconds},
                              {"words_per_second", progress.tokens / progress.seconds_trained},
                              {"train_perplexity", train_perplexity},
                              {"dev_perplexity", dev.perplexity()},
                              {"dev_perplexity_known", dev.perplexity_known()},
                              {"log_z_mean", dev.log_z_mean()},
                              {"log_z_deviation", dev.log_z_deviation()}};
  if (word_tokens) line["dev_perplexity_per_word"] = per_word;
  if (provisional) line["provisional"] = true;
  return line.dump() + "\n";
}

std::string CurvePoint::line() const {
  const nlohmann::ordered_json line{{"step", step},
                                    {"epochs", epochs},
                                    {"seconds", seconds},
                                    {"train_perplexity", train_perplexity},
                                    {"learning_rate", learning_rate},
                                    {"clipped", clipped},
                                    {"words_per_second", words_per_second}};
  return line.dump() + "\n";
}

}  // namespace buna
