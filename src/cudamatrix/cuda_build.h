// What follows from building with or without CUDA.
#pragma once

namespace buna {

struct DeviceOptions;

bool built_with_cuda();
// Changes with the back end's sources, its compiler and the cards that it is built for.
const char* cuda_build_id();

// For the programs and scripts with Kaldi's names. Recipes pass --use-gpu=yes to any build, since
// one of Kaldi without CUDA takes no notice.
void ignore_gpu_without_cuda(DeviceOptions* options);

}  // namespace buna
