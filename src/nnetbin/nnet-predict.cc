#include "classify/prediction_job.h"
#include "cudamatrix/select_device.h"
#include "io/options.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Prints a line for each sample of DATA, or measures the model on it. MODEL is a file of nnet-train or
of libcudann. DATA is read as the training data was, unless options say otherwise, and needs no labels.

Usage:   nnet-predict [options] MODEL DATA...
Example: echo 'Not a good film.' | nnet-predict --output=values exp/bow/final.model -
)";

void run(Options& options) {
  PredictionJobOptions job;
  DeviceOptions device;
  job.add_to(options);
  device.add_to(options);
  const std::vector<std::string> args = options.parse(kUsage, 2, Options::kUnlimited);
  job.model = args.front();
  job.files.assign(args.begin() + 1, args.end());
  job.check();
  run_prediction(*select_device(device), job, options);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
