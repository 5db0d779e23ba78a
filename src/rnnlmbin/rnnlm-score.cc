#include "io/options.h"
#include "score/text/text_scoring.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Prints the exact natural-log probability of each line of text, its end included. MODEL is a
directory from rnnlm-fit, a finished Kaldi RNNLM directory or a packed file. TEXT is plain or
compressed, and by default standard input.

MODEL may also be a Hugging Face folder. A line's score is then that of its tokens, as typed, after
the start token, with no term for its end.

Usage:   rnnlm-score [options] MODEL [TEXT]
Example: echo 'in the beginning' | rnnlm-score exp/model
         rnnlm-score --summary exp/model test.txt
         rnnlm-score --summary --arpa=lm.arpa.gz --dev=dev.txt exp/model test.txt
)";

void group_options(Options& options) {
  options.group("Main options, with their defaults",
                {"summary", "per-word", "running-text", "prompt"});
  options.group("An n-gram model", {"arpa", "arpa-weight", "dev"});
  options.group("Speed", {"normalize-probs", "use-gpu", "num-threads", "precision"});
}

void run(Options& options) {
  TextScoringOptions scoring;
  scoring.add_to(options);
  group_options(options);
  const std::vector<std::string> args = options.parse(kUsage, 1, 2);
  scoring.check(options);
  Output out(plain_path("-"));
  score_text(args[0], scoring, plain_path(args.size() == 2 ? args[1] : "-"), out);
  out.close();
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
