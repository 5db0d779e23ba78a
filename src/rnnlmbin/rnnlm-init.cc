#include "base/log.h"
#include "formats/kaldi/nnet3_file.h"
#include "formats/paddle/parameter_file.h"
#include "io/line_reader.h"
#include "io/options.h"
#include "matrix/matrix_io.h"
#include "nnet/config/initialize.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Makes a new network from an xconfig or an nnet3 config, and optionally its first embedding.

Usage:   rnnlm-init [options] CONFIG NETWORK [EMBEDDING]
Example: rnnlm-init xconfig 0.raw
         rnnlm-init --num-words=10000 xconfig 0.raw word_embedding.0.mat
         rnnlm-init --num-features=2500 --constant-feature xconfig 0.raw feat_embedding.0.mat
         rnnlm-init --read-parameters=pass-00000 --missing-parameters=rand xconfig 0.raw
)";

void read_parameters(const std::string& directory, const MissingParameters& missing,
                     Network& network) {
  for (Tensor* component : network.parameters()) {
    const int rows = component->values.rows(), cols = component->values.cols();
    std::optional<Matrix> values = read_parameter(directory, component->name, rows, cols);
    if (!values) values = missing.stand_in(directory, component->name, rows, cols);
    if (values) component->values = std::move(*values);
  }
}

void run(Options& options) {
  bool binary = true, constant_feature = false;
  int32_t seed = 0, words = 0, features = 0;
  std::string parameters, missing_parameters = "fail";
  options.add("binary", &binary, "Write in binary form");
  options.add("srand", &seed, "Seed for the parameters");
  options.add("num-words", &words, "Write a word embedding with this many rows");
  options.add("num-features", &features, "Write a feature embedding with this many rows");
  options.add("constant-feature", &constant_feature, "Feature 0 is the constant feature");
  options.add("read-parameters", &parameters,
              "Take the values from this directory of Paddle's files, one for each component");
  options.add("missing-parameters", &missing_parameters,
              "What becomes of a component that has no file there: fail, rand or zero");
  const std::vector<std::string> args = options.parse(kUsage, 2, 3);
  if (words < 0 || features < 0) fail("--num-words and --num-features must be positive");
  if ((words > 0) + (features > 0) != (args.size() == 3)) {
    fail("EMBEDDING goes with exactly one of --num-words and --num-features");
  }
  if (constant_feature && features == 0) fail("--constant-feature needs --num-features");
  if (parameters.empty() && options.given("missing-parameters")) {
    fail("--missing-parameters needs --read-parameters");
  }
  const MissingParameters missing(missing_parameters);

  Network network =
      parse_network_config(read_text(extended_name(args[0]), Encoding::kAnyBytes), args[0], seed);
  const int dim = network.input_dim;
  if (network.output_dim() != dim) {
    fail("{}: the input has dimension {} and the output {}, but they share one embedding", args[0],
         dim, network.output_dim());
  }
  if (!parameters.empty()) read_parameters(parameters, missing, network);
  if (args.size() == 3) {
    Random random(mix(seed, 1));
    const Matrix embedding = words > 0 ? new_word_embedding(words, dim, random)
                                       : new_feature_embedding(features, dim, constant_feature);
    write_matrix(extended_name(args[2]), embedding.view(), binary);
  }
  write_nnet3(network, args[1], binary);
  BUNA_LOG("Wrote a network of {} parameters to {}", network.parameter_count(), args[1]);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
