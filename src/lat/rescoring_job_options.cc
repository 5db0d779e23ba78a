#include "io/option_checks.h"
#include "io/options.h"
#include "io/table_specifier.h"
#include "lat/rescoring_job.h"

namespace buna {

void RescoringJob::add_to(Options& options) {
  scoring.device.add_to(options);
  options.add("old-lm", &old_lm,
              "The recogniser's language model: ARPA, G.fst or G.carpa. Kaldi's lattices need it; "
              "other input may go without if its graph costs are that model's alone");
  options.add("words", &words,
              "The recogniser's words.txt, which names the labels of lattices, G.fst and G.carpa. "
              "By default they are the model's word ids, unless it has subwords");
  options.add("input", &input_format, "lattice, slf or nbest");
  options.add("output", &output_format, "lattice, text (the best path's words) or nbest");
  options.add("nbest-size", &nbest_size, "How many hypotheses --output=nbest gives");
  options.add("weight", &weights.rnnlm, "The RNNLM's share of the language model score");
  options.add("acoustic-scale", &weights.acoustic_scale, "The weight of acoustic costs");
  options.add("word-penalty", &weights.word_penalty, "A cost for each word");
  options.add("unknown-penalty", &unknown_penalty,
              "Added to the RNNLM's cost of a word that it scores as its unknown word");
  options.add("backward-model", &backward_model,
              "A model from rnnlm-fit --reverse, to use as well");
  options.add("backward-share", &weights.backward_share, "Its share of the RNNLM score");
  options.add("recordings", &recordings,
              "Carry the model's state through the neighbouring utterances of a recording. Lines "
              "start with `utterance recording`, as in Kaldi's segments or utt2spk");
  options.add("reference", &reference, "Print error rates against these lines `key words...`");
  options.add("tune", &tune,
              "Search for the weights with the fewest errors, use them, and print them as flags");
  options.add("beam", &limits.beam, "Drop paths that cost this much more than the best");
  options.add("max-arcs", &limits.max_arcs, "The most arcs to score in one lattice");
  options.add("max-ngram-order", &order,
              "Merge paths that meet with the same last N-1 words; 0 for never");
  options.add("normalize-probs", &scoring.normalize,
              "Normalize the RNNLM's scores over the vocabulary, which is exact and slow");
}

void RescoringJob::finish(const Options& options) {
  if (input_format != "lattice" && input_format != "slf" && input_format != "nbest") {
    fail("--input must be lattice, slf or nbest, not '{}'", input_format);
  }
  if (output_format != "lattice" && output_format != "text" && output_format != "nbest") {
    fail("--output must be lattice, text or nbest, not '{}'", output_format);
  }
  if (input_format == "lattice" && !is_table_specifier(input)) {
    fail(
        "lattices come from an rspecifier, such as ark:{0} or 'ark:gunzip -c {0} |'; for other "
        "input, see --input",
        input);
  }
  if (input_format == "lattice" && old_lm.empty()) {
    fail("--old-lm is required: a lattice's graph costs hold more than the language model's");
  }
  if (options.given("nbest-size") && output_format != "nbest")
    fail("--nbest-size needs --output=nbest");
  if (tune && reference.empty()) fail("--tune needs --reference");
  for (const auto& [name, share] :
       {std::pair("weight", weights.rnnlm), {"backward-share", weights.backward_share}}) {
    if (!(share >= 0 && share <= 1)) fail("--{}={:g} must be from 0 to 1", name, share);
  }
  require_at_least("acoustic-scale", weights.acoustic_scale, 0);
  require_at_least("beam", limits.beam, 0);
  require_at_least("max-arcs", limits.max_arcs, 1);
  require_at_least("nbest-size", nbest_size, 1);
  if (!std::isfinite(weights.word_penalty + unknown_penalty)) fail("penalties must be finite");

  if (backward_model.empty()) {
    if (options.given("backward-share")) fail("--backward-share needs --backward-model");
    weights.backward_share = 0;
  }
  // Every hypothesis of a list gets its score.
  if (input_format == "nbest") {
    if (!options.given("beam")) limits.beam = SearchLimits().beam;
    if (!options.given("max-arcs")) limits.max_arcs = SearchLimits().max_arcs;
  }
}

}  // namespace buna
