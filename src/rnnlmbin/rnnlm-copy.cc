#include "formats/kaldi/nnet3_file.h"
#include "formats/paddle/parameter_file.h"
#include "io/options.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Copies a network, and can change its form, learning rate and scale, or write Paddle's files.

Usage:   rnnlm-copy [options] IN OUT
Example: rnnlm-copy --binary=false 1.raw -
         rnnlm-copy --learning-rate=0.001 1.raw 1.slow.raw
         rnnlm-copy --write-parameters=pass-00000 --sparse-parameters pruned.raw /dev/null
)";

void run(Options& options) {
  bool binary = true, sparse = false;
  std::string parameters;
  float learning_rate = -1, scale = 1;
  options.add("binary", &binary, "Write in binary form");
  options.add("learning-rate", &learning_rate,
              "Unless negative, each component's rate becomes this times its learning-rate-factor");
  options.add("scale", &scale, "Multiply all parameters by this");
  options.add("write-parameters", &parameters,
              "Also write each component to this directory, as one of Paddle's parameter files");
  options.add("sparse-parameters", &sparse, "Those files leave out the zeros (CSR)");
  const std::vector<std::string> args = options.parse(kUsage, 2);
  if (sparse && parameters.empty()) fail("--sparse-parameters needs --write-parameters");

  Network network = read_nnet3(args[0]);
  std::vector<NamedParameter> named;
  for (Tensor* component : network.parameters()) {
    if (learning_rate >= 0) {
      component->learning_rate = learning_rate * component->learning_rate_factor;
    }
    for (float& value : component->values.values()) value *= scale;
    named.push_back({component->name, component->values.view()});
  }
  if (!parameters.empty()) {
    write_parameters(parameters, named, sparse ? ParameterStorage::kCsr : ParameterStorage::kDense);
  }
  write_nnet3(network, args[1], binary);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
