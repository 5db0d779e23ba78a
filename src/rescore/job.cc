#include "rescore/job.h"

#include <algorithm>

#include "io/kaldi/table_specifier.h"
#include "io/option_checks.h"
#include "io/options.h"

namespace buna {
namespace {

void refuse_given(const Options& options, Choices names, std::string_view reason) {
  for (const std::string_view name : names) {
    if (options.given(name)) fail("--{} {}", name, reason);
  }
}

void check_lists(const RescoringJob& job, const Options& options) {
  if (job.output_format != "text" && job.output_format != "jsonl") {
    fail("with --input={}, --output must be text or jsonl", job.input_format);
  }
  refuse_given(options,
               {"old-lm", "words", "beam", "max-arcs", "max-ngram-order", "nbest-size",
                "first-pass-scale", "frame-shift"},
               "is for lattices and --input=nbest");
  job.scores.finish(options);
  if (job.output_format == "jsonl" || job.tune) {
    refuse_given(options, {"shortlist-beam"},
                 "cannot go with --output=jsonl or --tune, which need every score");
  }
  require_at_least("shortlist-beam", job.shortlist_beam.value_or(0), 0);
}

void check_lattices(const RescoringJob& job, const Options& options) {
  if (job.input_format == "lattice" && !is_table_specifier(job.input)) {
    fail(
        "lattices come from an rspecifier, such as ark:{0} or 'ark:gunzip -c {0} |'; for other "
        "input, see --input",
        job.input);
  }
  if (job.input_format == "lattice" && job.lattices.old_lm.empty()) {
    fail("--old-lm is required: a lattice's graph costs hold more than the language model's");
  }
  refuse_given(options, {"scores", "shortlist-beam"}, "is for --input=tsv, jsonl and espnet");
  if (job.output_format != "nbest" && job.output_format != "jsonl") {
    refuse_given(options, {"nbest-size"}, "needs --output=nbest or jsonl");
  }
  if (job.output_format != "ctm") refuse_given(options, {"frame-shift"}, "needs --output=ctm");
  if (job.input_format == "slf")
    refuse_given(options, {"frame-shift"}, "is not for SLF, which has seconds");
  require_within("frame-shift", job.frame_shift, 0.001, 1);
  require_at_least("nbest-size", job.nbest_size, 1);
  require_at_least("first-pass-scale", job.first_pass_scale.value_or(0), 0);
  if (lattice_weights(job.setup.weights).missing_penalty != 0 && job.input_format != "nbest") {
    fail("--missing-penalty is for n-best lists");
  }
}

}  // namespace

void RescoringJob::add_to(Options& options) {
  setup.add_to(options);
  setup.scoring.device.add_to(options);
  lattices.add_to(options);
  comparison.add_to(options);
  options.add("input", &input_format, "tsv, jsonl, espnet, lattice, slf or nbest");
  options.add("output", &output_format,
              "text, jsonl, ctm, lattice or nbest. By default text for tsv, jsonl and espnet, and "
              "otherwise lattice");
  scores.add_to(options);
  options.add("shortlist-beam", &shortlist_beam,
              "With --output=text, a pretrained model scores only the hypotheses that could win by "
              "gaining so many nats from it; by default 10");
  options.add("nbest-size", &nbest_size, "How many of a lattice's hypotheses nbest and jsonl give");
  options.add("frame-shift", &frame_shift,
              "For ctm, the seconds of a frame in Kaldi's lattices. Chain models have 0.03");
  options.add_data_file(
      "recordings", &recordings,
      "Carry the model's state through the neighbouring utterances of a recording. Lines "
      "start with `utterance recording`, as in Kaldi's segments or utt2spk");
  options.add_data_file("reference", &reference,
                        "Print error rates against these lines `key words...`");
  options.add("first-pass-scale", &first_pass_scale,
              "The acoustic scale that lattices were decoded with, for the error rate before; by "
              "default --acoustic-scale");
  options.add("tune", &tune, "Fit the weights to --reference, use them, and print them as flags");
  options.add("write-config", &write_config, "Save the fitted weights in a file for --config");
  options.add("report", &report,
              "Write a web page of the error rates, the weights, and the utterances that were "
              "fixed and broken");
}

bool RescoringJob::reads_lists() const {
  return input_format == "tsv" || input_format == "jsonl" || input_format == "espnet";
}

void RescoringJob::finish(const Options& options) {
  require_one_of("input", input_format, {"tsv", "jsonl", "espnet", "lattice", "slf", "nbest"});
  if (!options.given("output")) output_format = reads_lists() ? "text" : "lattice";
  require_one_of("output", output_format, {"text", "jsonl", "ctm", "lattice", "nbest"});
  if (output_format != "lattice" && output_format != "nbest" && is_table_specifier(output)) {
    fail("--output={} needs a plain file name, not {}", output_format, output);
  }
  if (reference.empty()) {
    if (tune) fail("--tune needs --reference");
    refuse_given(options, {"exact", "numbers", "cer"}, "needs --reference");
  }
  command = "rnnlm-rescore";
  for (const std::string& setting : options.settings()) command += " " + shell_quote(setting);
  for (const std::string& name : {setup.names.model, input, output})
    command += " " + shell_quote(name);
  if (!tune) refuse_given(options, {"write-config"}, "needs --tune");
  const auto inputs = {input, setup.scoring.prompt_file, setup.names.boost};
  if (std::count(inputs.begin(), inputs.end(), "-") > 1) {
    fail("only one of the input, --boost and --prompt can be standard input");
  }
  setup.finish(options);
  lattices.finish(options);
  (reads_lists() ? check_lists : check_lattices)(*this, options);
  if (!reads_lists()) setup.weights.assume_sums();
  // Every hypothesis of a list gets its score.
  if (input_format == "nbest") {
    if (!options.given("max-ngram-order")) lattices.order = 0;
    if (!options.given("beam")) lattices.limits.beam = SearchLimits().beam;
    if (!options.given("max-arcs")) lattices.limits.max_arcs = SearchLimits().max_arcs;
  }
}

}  // namespace buna
