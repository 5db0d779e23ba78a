#include <algorithm>

#include "base/error.h"
#include "io/options.h"
#include "lat/errors/error_report.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Counts the word errors of transcripts, and lists the commonest. For two systems, it also says
whether their difference is real, by a paired bootstrap. All files have lines `key text`, with the
same keys. Unless --exact is given, case and punctuation are set aside.

Usage:   rnnlm-wer [options] REF HYP [HYP2]
Example: rnnlm-wer test.ref before.txt after.txt
)";

void run(Options& options) {
  ErrorReport report;
  report.add_to(options);
  const std::vector<std::string> args = options.parse(kUsage, 2, 3);
  if (std::count(args.begin(), args.end(), "-") > 1) fail("only one file can be standard input");
  const Transcripts reference(plain_path(args[0]));
  std::vector<Transcripts> systems;
  for (size_t i = 1; i < args.size(); ++i) systems.emplace_back(plain_path(args[i]));
  Output out(plain_path("-"));
  report.write(reference, systems, out);
  out.close();
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
