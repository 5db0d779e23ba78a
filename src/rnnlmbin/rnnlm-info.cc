#include "io/options.h"
#include "nnet3/model_file.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Prints a network's size, nodes and components.

Usage:   rnnlm-info [options] NETWORK
Example: rnnlm-info final.raw
)";

void run(Options& options) {
  const std::vector<std::string> args = options.parse(kUsage, 1);
  write_file(plain_path("-"), read_kaldi_file(extended_name(args[0]), describe_nnet3));
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
