#include "base/error.h"
#include "io/options.h"
#include "rnnlm/text_scoring.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Prints the exact natural-log probability of each line of text, its end included. MODEL is a
directory from rnnlm-fit, a finished Kaldi RNNLM directory or a packed file. TEXT is plain or
compressed, and by default standard input.

Usage:   rnnlm-score [options] MODEL [TEXT]
Example: echo 'in the beginning' | rnnlm-score exp/model
         rnnlm-score --summary exp/model test.txt
)";

void run(Options& options) {
  bool summary = false;
  ScoringOptions scoring;
  scoring.normalize = true;
  scoring.device.add_to(options);
  options.add("summary", &summary, "Print one JSON object with totals and perplexities instead");
  options.add("normalize-probs", &scoring.normalize,
              "False trusts the model to normalize itself, which is nearly exact and much faster");
  const std::vector<std::string> args = options.parse(kUsage, 1, 2);
  if (summary && !scoring.normalize) {
    fail("--summary cannot go with --normalize-probs=false: a perplexity needs exact scores");
  }
  Output out(plain_path("-"));
  score_text(ScoringModel(args[0], scoring), scoring.device.num_threads,
             plain_path(args.size() == 2 ? args[1] : "-"), summary, out);
  out.close();
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
