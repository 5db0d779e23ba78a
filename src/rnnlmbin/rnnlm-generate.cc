#include "io/options.h"
#include "score/text/generator.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Prints sentences that are drawn at random from a model, one a line. MODEL is a directory from
rnnlm-fit, a finished Kaldi RNNLM directory or a packed file.

Usage:   rnnlm-generate [options] MODEL
Example: rnnlm-generate exp/model
         rnnlm-generate --count=3 --temperature=0.7 --prompt='and the king said' exp/model
)";

void group_options(Options& options) {
  options.group("Main options, with their defaults",
                {"count", "prompt", "temperature", "top-k", "max-length", "seed"});
  options.group("Hardware", {"use-gpu", "num-threads", "precision"});
}

void run(Options& options) {
  GenerationOptions generation;
  ScoringOptions scoring;
  scoring.normalize = true;
  generation.add_to(options);
  scoring.device.add_to(options);
  group_options(options);
  const std::vector<std::string> args = options.parse(kUsage, 1);
  Output out(plain_path("-"));
  generate_text(ScoringModel(args[0], scoring), generation, scoring.device.num_threads, out);
  out.close();
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
