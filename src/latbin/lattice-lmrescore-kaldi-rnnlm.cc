#include "base/log.h"
#include "io/option_checks.h"
#include "io/options.h"
#include "lat/archive_rescoring.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Adds an RNNLM's costs to the graph costs of lattices, and leaves one path for each word sequence.
Nothing is subtracted: lattice-lmrescore-kaldi-rnnlm-pruned also takes the old LM out, and is faster.

Usage:   lattice-lmrescore-kaldi-rnnlm [options] WORD_EMBEDDING NETWORK LATTICES_IN LATTICES_OUT
Example: lattice-lmrescore-kaldi-rnnlm --lm-scale=0.5 --bos-symbol=1 --eos-symbol=2 \
             word_embedding.final.mat final.raw ark:in.lats ark:out.lats
)";

void run(Options& options) {
  options.behave_as_kaldi();
  ArchiveRescoring job;
  SearchLimits limits;
  limits.max_arcs = 2000000;
  job.add_to(options);
  options.add("max-arcs", &limits.max_arcs, "A lattice that would grow beyond this is pruned");
  job.finish(options, options.parse(kUsage, 4));
  require_at_least("max-arcs", limits.max_arcs, 1);
  limits.grows_with_length = !options.given("max-arcs");
  const RescoringCounts counts = add_rnnlm_to_archive(job, limits);
  BUNA_LOG("Done {} lattices, failed for {}", counts.succeeded, counts.failed);
  if (!counts.ok()) throw Exit{1};
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
