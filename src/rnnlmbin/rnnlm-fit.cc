#include "cudamatrix/select_device.h"
#include "fit/fit.h"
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

void run(Options& options) {
  FitOptions fit_options;
  DeviceOptions device = DeviceOptions::for_fit();
  fit_options.add_to(options);
  device.add_to(options);
  const std::vector<std::string> args = options.parse(kUsage, 2, Options::kUnlimited);
  fit_options.texts.assign(args.begin(), args.end() - 1);
  fit_options.directory = args.back();
  fit_options.check(options);
  const std::unique_ptr<Ranks> ranks = join_ranks();
  fit_options.threads = device.num_threads;
  fit(*select_device(device), *ranks, fit_options);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
