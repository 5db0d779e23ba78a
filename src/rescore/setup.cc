#include "rescore/setup.h"

#include <algorithm>

#include "io/option_checks.h"
#include "io/options.h"

namespace buna {

void RescoringSetup::add_to(Options& options) {
  names.add_to(options);
  weights.add_to(options);
  scoring.add_prompt_to(options);
  options.add("normalize-probs", &scoring.normalize,
              "Normalize the RNNLM's scores over the vocabulary, which is exact and slow");
}

void RescoringSetup::finish(const Options& options) {
  weights.finish(options, names);
  scoring.read_prompt();
}

void LatticeSetup::add_to(Options& options) {
  options.add("old-lm", &old_lm,
              "The recogniser's language model: ARPA, G.fst or G.carpa. Kaldi's lattices need it; "
              "slf and nbest may go without if their graph costs are that model's alone");
  options.add("words", &words,
              "The recogniser's words.txt, which names the labels of lattices, G.fst and G.carpa. "
              "By default they are the model's word ids, unless it has subwords");
  options.add("beam", &limits.beam, "Drop paths that cost this much more than the best");
  options.add(
      "max-arcs", &limits.max_arcs,
      "The most arcs to score in one lattice. The default is for each 30 words of a long one");
  options.add(
      "max-ngram-order", &order,
      "Merge paths that meet with the same last N-1 words; 0, as for n-best lists, is never");
}

void LatticeSetup::finish(const Options& options) {
  limits.grows_with_length = !options.given("max-arcs");
  require_at_least("beam", limits.beam, 0);
  require_at_least("max-arcs", limits.max_arcs, 1);
}

Weights lattice_weights(const GivenWeights& given) {
  constexpr double kShareOfModels = 0.6, kRounding = 1e-3;
  if (given.averaged_scores() == true) fail("--averaged-scores is not for Kaldi's formats or slf");
  Weights defaults = given.shape();
  defaults.weight = kShareOfModels / static_cast<double>(1 + defaults.added.size());
  std::fill(defaults.added.begin(), defaults.added.end(), defaults.weight);
  defaults.acoustic_scale = 0.1;
  defaults.score_unknown = true;
  // These were fitted on the dev lattices of egs/kjv-asr.
  defaults.boost_weight = defaults.has_boost ? 4 : 0;
  defaults.confidence_temperature = 1;
  defaults.confidence_slope = 0.65;
  defaults.confidence_bias = 0;
  const Weights weights = given.over(defaults);
  require_within("weight", weights.weight, 0, 1);
  if (weights.all_models() > 1 + kRounding) {
    fail(
        "--weight and --add-weight are shares of a lattice's language model score, but add up to "
        "{:g}",
        weights.all_models());
  }
  return weights;
}

}  // namespace buna
