#include "base/error.h"
#include "io/options.h"
#include "rnnlm/scorer/packed_file.h"
#include "rnnlm/scorer/scoring_model.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Writes a model as one packed file, which the scoring programs map into memory and so open at once.
MODEL is a directory from rnnlm-fit, a finished Kaldi RNNLM directory or a packed file.

Usage:   rnnlm-export [options] MODEL OUT
Example: rnnlm-export --format=packed --quantize=int8 exp/model model.safetensors
)";

void run(Options& options) {
  std::string format = "packed", quantize = "none";
  options.add("format", &format, "packed");
  options.add("quantize", &quantize, "none, or int8 for a smaller and faster model");
  const std::vector<std::string> args = options.parse(kUsage, 2);
  if (format != "packed") fail("this release cannot write --format={}, only packed", format);
  if (quantize != "none" && quantize != "int8") {
    fail("--quantize must be none or int8, not '{}'", quantize);
  }
  PackedModel model = read_model(args[0]);
  compact(model, quantize == "int8");
  write_packed_file(model, args[1]);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
