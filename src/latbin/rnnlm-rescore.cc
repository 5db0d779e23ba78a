#include <cstdio>

#include "io/fields.h"
#include "io/options.h"
#include "lat/rescoring_job.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Rescores a speech recogniser's lattices or n-best lists. MODEL is a directory from rnnlm-fit, a
finished Kaldi RNNLM directory or a packed file. IN and OUT are, by --input and --output:
  lattice  a Kaldi table, such as ark:lat.ark or 'ark:gunzip -c lat.1.gz |'
  slf      an HTK or PocketSphinx lattice, a directory of them, or scp:FILE with lines `key path`
  nbest    a Kaldi table of single paths, or lines `key-rank graph-cost acoustic-cost words...`
  text     lines `key words...`

Usage:   rnnlm-rescore [options] --old-lm=FILE MODEL IN OUT
Example: rnnlm-rescore --old-lm=G.carpa --words=words.txt exp/model ark:in.lats ark:out.lats
         rnnlm-rescore --old-lm=lm.arpa.gz --input=slf --output=text --reference=dev.txt --tune \
             exp/model lattices/dev best.txt
)";

void run(Options& options) {
  RescoringJob job;
  job.add_to(options);
  const std::vector<std::string> args = options.parse(kUsage, 3);
  job.setup.model = args[0];
  job.input = args[1];
  job.output = args[2];
  job.finish(options);
  const std::string report = run_rescoring_job(job);
  const bool stdout_is_taken =
      job.output == "-" || ends_with(job.output, ":-") || ends_with(job.output, "/dev/stdout");
  std::fputs(report.c_str(), stdout_is_taken ? stderr : stdout);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
