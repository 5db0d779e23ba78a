#include <string>
#include <vector>

#include "base/error.h"
#include "io/kaldi/kaldi_writer.h"
#include "io/options.h"
#include "ngram/sampling_lm_arpa.h"
#include "ngram/sampling_lm_estimator.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Estimates the heavily pruned n-gram model that rnnlm-get-egs uses for importance sampling. Each
line of the text is a weight and then word ids, such as `1.0 782 1271 82`. To count a sentence
more, raise its weight; do not repeat it.

Usage:   rnnlm-get-sampling-lm [options] TEXT SAMPLING_LM
         rnnlm-get-sampling-lm [options] TEXT WORDS ARPA
Example: rnnlm-get-sampling-lm --vocab-size=10003 train.int sampling.lm
)";

void run(Options& options) {
  options.behave_as_kaldi();
  SamplingLmOptions lm_options;
  lm_options.add_to(options);
  bool binary = true;
  options.add("binary", &binary, "Write in binary form; does not apply to ARPA");
  options.ignore("brk-symbol");
  const std::vector<std::string> args = options.parse(kUsage, 2, 3);
  const FileName text = extended_name(args[0]);
  const FileName output = extended_name(args.back());

  if (args.size() == 2) {
    const SamplingLm lm = estimate_sampling_lm(lm_options, text);
    write_kaldi_file(output, binary, [&](KaldiWriter& writer) { lm.write(writer); });
    return;
  }
  const Vocabulary vocabulary = Vocabulary::read(extended_name(args[1]));
  if (lm_options.vocab_size <= 0) lm_options.vocab_size = vocabulary.size();
  if (lm_options.vocab_size > vocabulary.size()) {
    fail("--vocab-size={} but {} lists only {} words", lm_options.vocab_size, args[1],
         vocabulary.size());
  }
  lm_options.keep_histories = true;
  write_sampling_arpa(estimate_sampling_lm(lm_options, text), vocabulary, output);
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
