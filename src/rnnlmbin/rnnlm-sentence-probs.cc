#include "base/error.h"
#include "cudamatrix/cuda_build.h"
#include "io/options.h"
#include "score/text/text_scoring.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
For each line `key id id ...`, prints the key, the natural-log score of each word, and that of the
end of the sentence.

Usage:   rnnlm-sentence-probs [options] NETWORK WORD_EMBEDDING TEXT
Example: rnnlm-sentence-probs --bos-symbol=1 --eos-symbol=2 final.raw word_embedding.final.mat nbest.int
)";

void run(Options& options) {
  options.behave_as_kaldi();
  KaldiModelFiles files;
  ScoringOptions scoring;
  scoring.device.add_to(options);
  options.add("bos-symbol", &files.bos, "The id of <s> (required)");
  options.add("eos-symbol", &files.eos, "The id of </s> (required)");
  options.add("normalize-probs", &scoring.normalize,
              "Normalize over the vocabulary, which makes the scores exact log-probabilities");
  for (const char* name : {"brk-symbol", "batchnorm-test-mode", "dropout-test-mode",
                           "debug-computation", "computation.debug", "optimization."}) {
    options.ignore(name);
  }
  const std::vector<std::string> args = options.parse(kUsage, 3);
  if (!options.given("bos-symbol") || !options.given("eos-symbol")) {
    fail("--bos-symbol and --eos-symbol are required; see the model's special_symbol_opts.txt");
  }
  ignore_gpu_without_cuda(&scoring.device);
  files.network = args[0];
  files.word_embedding = args[1];
  Output out(plain_path("-"));
  score_keyed_ids(ScoringModel(files, scoring), scoring.device.num_threads, extended_name(args[2]),
                  files.word_embedding, out);
  out.close();
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
