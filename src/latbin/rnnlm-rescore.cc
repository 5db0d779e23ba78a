#include <algorithm>
#include <cstdio>

#include "io/fields.h"
#include "io/options.h"
#include "rescore/job.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Rescores a speech recogniser's n-best lists or lattices. MODEL is a directory from rnnlm-fit, a
finished Kaldi RNNLM directory, a Hugging Face folder, a packed file or an ARPA file. IN and OUT
are, by --input and --output:
  tsv      rows `utterance<TAB>score<TAB>text`; higher scores are better, on any scale
  jsonl    a line {"id": ..., "hypotheses": [{"text": ..., "score": ...}, ...]} for each utterance
  espnet   ESPnet's decoding directory
  lattice  a Kaldi table, such as ark:lat.ark or 'ark:gunzip -c lat.1.gz |'
  slf      an HTK or PocketSphinx lattice, a directory of them, or scp:FILE with lines `key path`
  nbest    a Kaldi table of single paths, or lines `key-rank graph-cost acoustic-cost words...`
  text     lines `key text`
  ctm      from lattices, a line `key 1 start duration word confidence` for each word

Usage:   rnnlm-rescore [options] MODEL IN OUT
Example: rnnlm-rescore --input=tsv exp/model test.tsv best.txt
         rnnlm-rescore --input=tsv --reference=dev.ref --tune --write-config=weights.conf \
             exp/model dev.tsv dev.hyp
         rnnlm-rescore --input=tsv --add-model=smol.safetensors exp/model test.tsv best.txt
         rnnlm-rescore --old-lm=G.carpa --words=words.txt exp/model ark:in.lats ark:out.lats
)";

void group_options(Options& options) {
  options.group("Main options, with their defaults",
                {"input", "output", "reference", "tune", "write-config", "report", "boost"});
  options.group("More models and more context",
                {"add-model", "arpa", "backward-model", "recordings", "prompt"});
  options.group("Lists", {"scores", "averaged-scores", "shortlist-beam"});
  options.group("Lattices", {"old-lm", "words", "beam", "max-arcs", "max-ngram-order", "nbest-size",
                             "frame-shift", "first-pass-scale"});
  options.group("Counting errors", {"exact", "numbers", "cer"});
  options.group("Weights, which --tune fits",
                {"weight", "add-weight", "arpa-weight", "backward-share", "boost-weight",
                 "acoustic-scale", "word-penalty", "unknown-penalty", "score-unknown",
                 "spelling-weight", "prior-share", "prior-per-word", "missing-penalty"});
  options.group("Confidences", {"confidence-temperature", "confidence-slope", "confidence-bias"});
  options.group("Speed", {"normalize-probs", "use-gpu", "num-threads", "precision"});
}

bool is_stdout(const std::string& name) {
  return name == "-" || ends_with(name, ":-") || ends_with(name, "/dev/stdout");
}

void run(Options& options) {
  RescoringJob job;
  job.add_to(options);
  group_options(options);
  const std::vector<std::string> args = options.parse(kUsage, 3);
  job.setup.names.model = args[0];
  job.input = args[1];
  job.output = args[2];
  job.finish(options);
  const auto outputs = {job.output, job.report, job.write_config};
  const auto on_stdout = std::count_if(outputs.begin(), outputs.end(), is_stdout);
  if (on_stdout > 1)
    fail("only one of the output, --report and --write-config can be standard output");
  const std::string report = job.reads_lists() ? rescore_lists(job) : rescore_lattices(job);
  std::fputs(report.c_str(), on_stdout > 0 ? stderr : stdout);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
