// fuzz_replay TARGET FILE...
//
// Gives files to a fuzz target in any build, and prints for each `read` or `refused: why`. A
// finding ends it.
#include <fstream>
#include <iostream>
#include <iterator>

#include "base/error.h"
#include "fuzz/harness.h"
#include "io/options.h"

namespace buna {
namespace {

void replay(Options& options) {
  const std::vector<std::string> args =
      options.parse("Usage: fuzz_replay TARGET FILE...", 2, Options::kUnlimited);
  const fuzz::Target target = fuzz::find_target(args[0]);
  for (size_t i = 1; i < args.size(); ++i) {
    std::ifstream file(args[i], std::ios::binary);
    if (!file) fail_with_errno("cannot open " + args[i]);
    try {
      fuzz::run(target, std::string(std::istreambuf_iterator<char>(file), {}));
      std::cout << "read\n";
    } catch (const Error& error) {
      std::cout << "refused: " << error.what() << '\n';
    }
  }
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::replay); }
