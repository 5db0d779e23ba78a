#include "rnnlm/fit/metrics.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "rnnlm/objective_tracker.h"

namespace buna {

std::string report_evaluation(const FitProgress& progress, double epochs, double seconds,
                              const ScoreSummary& dev) {
  const double train_perplexity = std::exp(-log_probability(progress.sums));
  BUNA_LOG(
      "Epoch {:.2f}: dev perplexity {:.2f} ({:.2f} on known words), training {:.2f}, log Z "
      "{:.2f} +- {:.2f}",
      epochs, dev.perplexity(), dev.perplexity_known(), train_perplexity, dev.log_z_mean(),
      dev.log_z_deviation());
  const nlohmann::ordered_json line{
      {"step", progress.step},
      {"epochs", epochs},
      {"tokens", progress.tokens},
      {"seconds", seconds},
      {"words_per_second", progress.tokens / progress.seconds_trained},
      {"train_perplexity", train_perplexity},
      {"dev_perplexity", dev.perplexity()},
      {"dev_perplexity_known", dev.perplexity_known()},
      {"log_z_mean", dev.log_z_mean()},
      {"log_z_deviation", dev.log_z_deviation()}};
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
