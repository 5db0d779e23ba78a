#include "cudamatrix/select_device.h"
#include "io/options.h"
#include "rnnlm/text_scoring.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Prints the exact natural-log probability of each line of text, its end included. MODEL is a
directory from rnnlm-fit or a finished Kaldi RNNLM directory. TEXT is plain or compressed, and by
default standard input.

Usage:   rnnlm-score [options] MODEL [TEXT]
Example: echo 'in the beginning' | rnnlm-score exp/model
         rnnlm-score --summary exp/model test.txt
)";

void run(Options& options) {
  bool summary = false;
  DeviceOptions device;
  device.add_to(options);
  options.add("summary", &summary, "Print one JSON object with totals and perplexities instead");
  const std::vector<std::string> args = options.parse(kUsage, 1, 2);
  Output out(plain_path("-"));
  score_text(*select_device(device), args[0], plain_path(args.size() == 2 ? args[1] : "-"), summary,
             out);
  out.close();
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
