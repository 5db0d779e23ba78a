#include "io/options.h"
#include "nnet3/model_file.h"

namespace buna {
namespace {

constexpr const char* kUsage =
    R"(Copies a network, and can change its form, learning rate and scale.

Usage: rnnlm-copy [options] <raw-in> <raw-out>
 e.g.: rnnlm-copy --binary=false 1.raw -
       rnnlm-copy --learning-rate=0.001 1.raw 1.slow.raw
)";

void run(Options& options) {
  bool binary = true;
  float learning_rate = -1, scale = 1;
  options.add("binary", &binary, "Write in binary form");
  options.add("learning-rate", &learning_rate,
              "Unless negative, each component's rate becomes this times its learning-rate-factor");
  options.add("scale", &scale, "Multiply all parameters by this");
  const std::vector<std::string> args = options.parse(kUsage, 2);

  NetworkSpec network = read_nnet3(args[0]);
  for (ComponentSpec* component : network.components()) {
    if (learning_rate >= 0)
      component->learning_rate = learning_rate * component->learning_rate_factor;
    for (float& value : component->values.values()) value *= scale;
  }
  write_nnet3(network, args[1], binary);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
