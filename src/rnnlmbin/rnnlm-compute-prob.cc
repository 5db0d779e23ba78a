#include <fmt/core.h>

#include "cudamatrix/cuda_build.h"
#include "cudamatrix/select_device.h"
#include "io/options.h"
#include "recipe/archive_training.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Prints the training objective per word on examples from rnnlm-get-egs. The log also has the exact
log-probability, as the last field of its `Overall` line.

Usage:   rnnlm-compute-prob [options] NETWORK WORD_EMBEDDING EXAMPLES
Example: rnnlm-get-egs --vocab-size=10003 dev.int ark:- |
           rnnlm-compute-prob final.raw word_embedding.final.mat ark:-
)";

void run(Options& options) {
  options.behave_as_kaldi();
  ArchiveEvaluationOptions evaluation;
  DeviceOptions device;
  device.add_to(options);
  options.add("dropout-test-mode", &evaluation.dropout_test_mode, "Turn dropout off");
  options.add("print-interval", &evaluation.print_interval,
              "Minibatches for each line on the objective");
  options.add("write-metrics", &evaluation.write_metrics,
              "A file for the overall objective, as JSON");
  options.add("batchnorm-test-mode", &evaluation.batchnorm_test_mode,
              "Normalize by the stored statistics, and not by each minibatch's");
  const std::vector<std::string> args = options.parse(kUsage, 3);
  ignore_gpu_without_cuda(&device);
  evaluation.rnnlm = args[0];
  evaluation.embedding = args[1];
  fmt::print("{:g}\n", evaluate_archive(*select_device(device), evaluation, args[2]));
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
