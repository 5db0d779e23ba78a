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

void group_options(Options& options) {
  options.group("Main options, with their defaults", {"output", "top-k", "minibatch-size"});
  options.group("Data",
                {"format", "vocabulary", "min-count", "max-words", "split-sentences", "word-ngrams",
                 "ngram-buckets", "input-stream", "target-stream", "input-dim", "target-dim",
                 "max-errors", "image-shape", "mean-file", "crop", "mirror"});
  options.group("Hardware", {"use-gpu", "num-threads", "precision"});
}

void run(Options& options) {
  PredictionJobOptions job;
  DeviceOptions device;
  device.work = GpuWork::kClassifier;
  job.add_to(options);
  device.add_to(options);
  group_options(options);
  const std::vector<std::string> args = options.parse(kUsage, 2, Options::kUnlimited);
  job.model = args.front();
  job.files.assign(args.begin() + 1, args.end());
  job.check();
  run_prediction(*select_device(device), job, options);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
