#include "fit/setup/auto_preset.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"

namespace buna {
namespace {

// The rule is scaled from ten minutes on two cores, which suit so many cells.
constexpr double kUsualCells = 256, kUsualWork = 600 * 8e10, kUsualTokens = 2.1e7;
constexpr int kCellsUnit = 64, kLeastCells = 128, kMostCells = 1024;
// Beyond so many passes, time is better spent on a larger network.
constexpr double kUsefulEpochs = 5;
// N-grams learn the text by heart in one pass, so a network that has them is made large enough not
// to begin a second, if it would have had only so many.
constexpr double kEpochsWithNgrams = 0.85, kMostEpochsToTrade = 2, kMostEpochsWithNgrams = 1.2;
constexpr double kTokensForAnNgram = 48, kMostNgrams = 1e6;

// The output layer's share of the work grows only as fast as the width.
double tokens_within(double work, double cells) {
  const double width = cells / kUsualCells;
  return kUsualTokens * work / kUsualWork / (0.6 * width * width + 0.4 * width);
}

// A larger network would learn the text by heart, whatever its dropout.
double most_cells_for(double text_tokens) { return kUsualCells * std::cbrt(text_tokens / 2e5); }

int cells_for(const JobSize& job, const FitOptions& options) {
  const auto text = static_cast<double>(job.epoch_tokens);
  const double work = options.time_limit * job.speed;
  double cells = kUsualCells;
  if (work > 0) {
    cells *= std::pow(work / kUsualWork, 0.25);
    while (cells < kMostCells && tokens_within(work, cells) > kUsefulEpochs * text) ++cells;
    if (options.epochs > 0) cells = std::min(cells, kUsualCells);
  }
  const auto units =
      static_cast<int>(std::lround(std::min(cells, most_cells_for(text)) / kCellsUnit));
  int chosen = std::clamp(units * kCellsUnit, kLeastCells, kMostCells);
  const auto epochs = [&] { return tokens_within(work, chosen) / text; };
  if (!options.kaldi_compatible && options.epochs == 0 && epochs() <= kMostEpochsToTrade) {
    while (chosen < kMostCells && epochs() > kEpochsWithNgrams) chosen += kCellsUnit;
  }
  return chosen;
}

// The output layer is also the second half of a feed-forward block around the LSTM. Kaldi cannot
// load a network with n-grams, so that may have a squared ReLU too.
std::string xconfig_of(int cells, int dim, int ngrams) {
  return fmt::format(
      "input dim={0} name=input{1}\n"
      "fast-lstm-layer name=lstm1 cell-dim={2} clipping-threshold=0 zeroing-threshold=0\n"
      "{4}relu-layer name=relu1 dim={3}\n"
      "output-layer name=output include-log-softmax=false dim={0} input=Append(lstm1, relu1)\n",
      dim, ngrams > 0 ? fmt::format(" ngrams={}", ngrams) : "", cells, 3 * cells,
      ngrams > 0 ? "squared-" : "");
}

}  // namespace

Recipe auto_recipe(const JobSize& job, double epochs, const FitOptions& options) {
  const int cells = cells_for(job, options),
            dim = std::max(cells * 3 / 4 / kCellsUnit * kCellsUnit, kLeastCells);
  const auto text = static_cast<double>(job.epoch_tokens);
  if (options.time_limit > 0) {
    epochs = std::min(epochs, tokens_within(options.time_limit * job.speed, cells) / text);
  }
  const double tokens = epochs * text;
  const bool has_ngrams = !options.kaldi_compatible && epochs <= kMostEpochsWithNgrams;
  const double ngrams = has_ngrams ? std::min(tokens / kTokensForAnNgram, kMostNgrams) : 0;

  Recipe recipe;
  recipe.xconfig = xconfig_of(cells, dim, static_cast<int>(ngrams));
  recipe.read_flags("--embedding-rate-scale=1.5 --embedding-variance-momentum=0.999 --average=0.3");
  if (epochs < 1.5) {  // text that is seen once cannot be learnt by heart
    recipe.read_flags("--dropout=0 --weight-decay=0.08 --num-samples=1024");
  } else {
    recipe.read_flags("--weight-decay=0.3 --activation-penalty=2 --temporal-penalty=1");
    const double fullness = std::min(cells / most_cells_for(text), 1.0);
    const double dropout = fullness * std::min(0.12 + 0.02 * epochs, 0.45);
    recipe.dropout = static_cast<float>(std::round(100 * dropout) / 100);
    recipe.word_dropout = recipe.dropout / 4;
  }
  if (tokens > 10 * kUsualTokens) recipe.minibatch_size = 4096;
  recipe.default_rate_scale = static_cast<float>(std::min(std::sqrt(kUsualCells / cells), 1.0));
  ease_for_long_text(job.epoch_tokens, /*most_ease=*/2, &recipe);
  use_full_softmax_if_cheap(dim, job, &recipe);
  BUNA_LOG("Choosing a network of {} cells, for about {:.2g} epochs", cells, epochs);
  return recipe;
}

}  // namespace buna
