#include "base/error.h"
#include "base/log.h"
#include "io/options.h"
#include "matrix/matrix_io.h"
#include "text/features/feature_matrix.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Multiplies sparse word features by a feature embedding, which gives the word embedding.

Usage:   rnnlm-get-word-embedding [options] WORD_FEATURES FEATURE_EMBEDDING WORD_EMBEDDING
Example: rnnlm-get-word-embedding word_feats.txt feat_embedding.final.mat word_embedding.mat
)";

void run(Options& options) {
  options.behave_as_kaldi();
  bool binary = true;
  options.add("binary", &binary, "Write in binary form");
  const std::vector<std::string> args = options.parse(kUsage, 3);

  const Matrix features = read_matrix(extended_name(args[1]));
  if (!all_finite(features.view())) fail("{} holds inf or nan", args[1]);
  const Matrix words =
      word_embedding(read_word_features(extended_name(args[0]), features.rows()), features.view());
  write_matrix(extended_name(args[2]), words.view(), binary);
  BUNA_LOG("Wrote the embedding of {} words in {} dimensions", words.rows(), words.cols());
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
