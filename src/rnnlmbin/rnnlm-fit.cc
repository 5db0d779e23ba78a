#include "fit/fit.h"
#include "fit/fit_device.h"
#include "io/options.h"
#include "parallel/mpi/join_ranks.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Trains a language model on raw text: UTF-8, plain or compressed, or `-`. It has a sentence a line or,
with --prose, is any document or a folder of them. DIR becomes a model for rnnlm-score, and a Kaldi
RNNLM directory unless its network has what Kaldi lacks. Under mpirun or srun, the ranks share the
work.

Usage:   rnnlm-fit [options] TEXT... DIR
Example: rnnlm-fit --dev=dev.txt --time-limit=300 train.txt exp/model
         rnnlm-fit --prose --time-limit=300 documents exp/model
)";

void group_options(Options& options) {
  options.group("Main options, with their defaults",
                {"time-limit", "dev", "prose", "words", "subwords", "init", "resume"});
  options.group("Text and vocabulary",
                {"running-text", "characters", "min-count", "max-words", "weights", "reverse"});
  options.group("The network", {"preset", "kaldi-compatible", "xconfig"});
  options.group("Adapting a model", {"rehearse", "freeze"});
  options.group("The run",
                {"epochs", "seed", "minibatch-size", "num-samples", "average", "max-rollbacks"});
  options.group("Hardware",
                {"use-gpu", "num-threads", "precision", "async-count", "async-in-order"});
  options.group("Dropout and penalties",
                {"dropout", "sequence-dropout", "word-dropout", "weight-dropout", "dropout-epochs",
                 "activation-penalty", "temporal-penalty", "embedding-decay", "l1", "l2",
                 "proximal", "regularize-interval", "noise", "prune", "weight-decay"});
  LearnerFlags::group_learner(options, "natural-gradient");
  LearnerFlags::group_limits(options);
}

void run(Options& options) {
  FitOptions fit_options;
  DeviceOptions device = DeviceOptions::for_fit();
  fit_options.add_to(options);
  device.add_to(options);
  group_options(options);
  const std::vector<std::string> args = options.parse(kUsage, 2, Options::kUnlimited);
  fit_options.texts.assign(args.begin(), args.end() - 1);
  fit_options.directory = args.back();
  fit_options.settings = options.settings();
  fit_options.check(options);
  const std::unique_ptr<Ranks> ranks = join_ranks();
  fit_options.threads = device.num_threads;
  fit(*select_fit_device(device, fit_options, *ranks), *ranks, fit_options);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
