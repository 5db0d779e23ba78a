#include "base/log.h"
#include "io/option_checks.h"
#include "io/options.h"
#include "lat/archive_rescoring.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Replaces a share of the old language model's costs in lattices with an RNNLM's, on the paths that
stay near the best one. OLD_LM is a G.fst or, with --use-const-arpa, a G.carpa.

Usage:   lattice-lmrescore-kaldi-rnnlm-pruned [options] OLD_LM WORD_EMBEDDING NETWORK LATTICES_IN LATTICES_OUT
Example: lattice-lmrescore-kaldi-rnnlm-pruned --lm-scale=0.5 --bos-symbol=1 --eos-symbol=2 \
             G.fst word_embedding.final.mat final.raw ark:in.lats ark:out.lats
)";

void run(Options& options) {
  options.behave_as_kaldi();
  ArchiveRescoring job;
  job.lm_scale = 0.5;
  PrunedRescoring pruned;
  job.add_to(options);
  options.add("use-const-arpa", &pruned.use_const_arpa, "OLD_LM is a G.carpa");
  options.add("acoustic-scale", &pruned.acoustic_scale,
              "The weight of acoustic costs in the search. The output's are unscaled");
  options.add("lattice-compose-beam", &pruned.limits.beam,
              "Drop paths that cost this much more than the best");
  options.add(
      "max-arcs", &pruned.limits.max_arcs,
      "The most arcs to score in one lattice. The default is for each 30 words of a long one");
  float growth_ratio = 1.5;
  options.add("growth-ratio", &growth_ratio,
              "Has no effect: it paces the rounds of Kaldi's search, and this one makes one pass");
  const std::vector<std::string> args = options.parse(kUsage, 5);
  job.finish(options, args);
  pruned.old_lm = args[0];
  if (!std::isnormal(pruned.acoustic_scale)) fail("--acoustic-scale must be a number other than 0");
  require_at_least("lattice-compose-beam", pruned.limits.beam, 0);
  if (!(growth_ratio > 1)) fail("--growth-ratio must be above 1");
  require_at_least("max-arcs", pruned.limits.max_arcs, 1);
  pruned.limits.grows_with_length = !options.given("max-arcs");
  const RescoringCounts counts = interpolate_rnnlm_in_archive(job, pruned);
  BUNA_LOG("Overall, succeeded for {} lattices, failed for {}", counts.succeeded, counts.failed);
  if (!counts.ok()) throw Exit{1};
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
