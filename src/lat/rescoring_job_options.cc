#include "io/option_checks.h"
#include "io/options.h"
#include "io/table_specifier.h"
#include "lat/rescoring_job.h"

namespace buna {

void RescoringJob::add_to(Options& options) {
  setup.add_to(options);
  options.add("input", &input_format, "lattice, slf or nbest");
  options.add("output", &output_format, "lattice, text (the best path's words) or nbest");
  options.add("nbest-size", &nbest_size, "How many hypotheses --output=nbest gives");
  options.add("recordings", &recordings,
              "Carry the model's state through the neighbouring utterances of a recording. Lines "
              "start with `utterance recording`, as in Kaldi's segments or utt2spk");
  options.add("reference", &reference, "Print error rates against these lines `key words...`");
  options.add("tune", &tune,
              "Search for the weights with the fewest errors, use them, and print them as flags");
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
  if (input_format == "lattice" && setup.old_lm.empty()) {
    fail("--old-lm is required: a lattice's graph costs hold more than the language model's");
  }
  if (options.given("nbest-size") && output_format != "nbest")
    fail("--nbest-size needs --output=nbest");
  if (tune && reference.empty()) fail("--tune needs --reference");
  require_at_least("nbest-size", nbest_size, 1);
  setup.finish(options);
  // Every hypothesis of a list gets its score.
  if (input_format == "nbest") {
    if (!options.given("beam")) setup.limits.beam = SearchLimits().beam;
    if (!options.given("max-arcs")) setup.limits.max_arcs = SearchLimits().max_arcs;
  }
}

}  // namespace buna
