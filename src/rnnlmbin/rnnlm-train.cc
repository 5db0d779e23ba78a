#include "cudamatrix/cuda_build.h"
#include "cudamatrix/select_device.h"
#include "io/options.h"
#include "recipe/archive_training.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Trains a network, and its embedding, for one pass over examples from rnnlm-get-egs. The network's
learning rates are in the model; set them with rnnlm-copy.

Usage:   rnnlm-train [options] EXAMPLES
Example: rnnlm-train --read-rnnlm=0.raw --write-rnnlm=1.raw --read-embedding=0.mat \
           --write-embedding=1.mat 'ark,bg:rnnlm-get-egs sampling.lm train.int ark:- |'
)";

void run(Options& options) {
  options.behave_as_kaldi();
  ArchiveTrainingOptions training;
  DeviceOptions device{"optional"};
  training.add_to(options);
  device.add_to(options);
  const std::vector<std::string> args = options.parse(kUsage, 1);
  training.check();
  ignore_gpu_without_cuda(&device);
  train_on_archive(*select_device(device), training, args[0]);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
