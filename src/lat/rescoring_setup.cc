#include "lat/rescoring_setup.h"

#include <cmath>

#include "io/option_checks.h"
#include "io/options.h"

namespace buna {

void RescoringSetup::add_to(Options& options) {
  scoring.device.add_to(options);
  options.add("old-lm", &old_lm,
              "The recogniser's language model: ARPA, G.fst or G.carpa. Kaldi's lattices need it; "
              "other input may go without if its graph costs are that model's alone");
  options.add("words", &words,
              "The recogniser's words.txt, which names the labels of lattices, G.fst and G.carpa. "
              "By default they are the model's word ids, unless it has subwords");
  options.add("weight", &weights.rnnlm, "The RNNLM's share of the language model score");
  options.add("acoustic-scale", &weights.acoustic_scale, "The weight of acoustic costs");
  options.add("word-penalty", &weights.word_penalty, "A cost for each word");
  options.add("unknown-penalty", &unknown_penalty,
              "Added to the RNNLM's cost of a word that it scores as its unknown word");
  options.add("backward-model", &backward_model,
              "A model from rnnlm-fit --reverse, to use as well");
  options.add("backward-share", &weights.backward_share, "Its share of the RNNLM score");
  options.add("beam", &limits.beam, "Drop paths that cost this much more than the best");
  options.add(
      "max-arcs", &limits.max_arcs,
      "The most arcs to score in one lattice. The default is for each 30 words of a long one");
  options.add("max-ngram-order", &order,
              "Merge paths that meet with the same last N-1 words; 0 for never");
  options.add("normalize-probs", &scoring.normalize,
              "Normalize the RNNLM's scores over the vocabulary, which is exact and slow");
}

void RescoringSetup::finish(const Options& options) {
  require_within("weight", weights.rnnlm, 0, 1);
  require_within("backward-share", weights.backward_share, 0, 1);
  require_at_least("acoustic-scale", weights.acoustic_scale, 0);
  require_at_least("beam", limits.beam, 0);
  require_at_least("max-arcs", limits.max_arcs, 1);
  limits.grows_with_length = !options.given("max-arcs");
  if (!std::isfinite(weights.word_penalty + unknown_penalty)) fail("penalties must be finite");

  if (backward_model.empty()) {
    if (options.given("backward-share")) fail("--backward-share needs --backward-model");
    weights.backward_share = 0;
  }
}

}  // namespace buna
