#include "classify/training_job.h"
#include "cudamatrix/select_device.h"
#include "io/options.h"
#include "parallel/mpi/join_ranks.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Trains a classifier or a regressor. DIR gets final.model for nnet-predict, a model for each epoch,
the best ones on the dev data, and metrics.jsonl. Ctrl-C keeps the model. Under mpirun the processes
share each minibatch. docs/classifiers.md has the layers and the data formats.

Usage:   nnet-train [options] DATA... DIR
Example: nnet-train --xconfig=bow.xconfig --format=text --held-out=0.1 reviews.txt exp/bow
)";

void group_options(Options& options) {
  options.group("Main options, with their defaults",
                {"xconfig", "format", "dev", "test", "epochs", "minibatch-size"});
  options.group("Data", {"vocabulary", "min-count", "max-words", "split-sentences", "word-ngrams",
                         "ngram-buckets", "input-stream", "target-stream", "input-dim",
                         "target-dim", "max-errors", "image-shape", "mean-file", "crop", "mirror",
                         "filelist", "held-out", "shuffle", "sort-window"});
  options.group("Where training starts", {"init", "missing-parameters", "init-lm", "seed"});
  LearnerFlags::group_learner(options, "anneal");
  options.group("Penalties",
                {"l1", "l2", "proximal", "regularize-interval", "noise", "prune", "weight-decay"});
  LearnerFlags::group_limits(options);
  options.group("Reports and files", {"top-k", "report-interval", "measure-train", "desired-error",
                                      "keep-best", "save-interval", "keep-epochs", "print-level",
                                      "write-libcudann", "write-parameters"});
  options.group("Hardware", {"use-gpu", "num-threads", "precision"});
}

void run(Options& options) {
  TrainingJobOptions job;
  DeviceOptions device{"optional"};
  device.work = GpuWork::kClassifier;
  job.add_to(options);
  device.add_to(options);
  group_options(options);
  const std::vector<std::string> args = options.parse(kUsage, 1, Options::kUnlimited);
  job.files.assign(args.begin(), args.end() - 1);
  job.directory = args.back();
  job.check(options);
  const std::unique_ptr<Ranks> ranks = join_ranks();
  train_classifier(*select_device(device), job, options, *ranks);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
