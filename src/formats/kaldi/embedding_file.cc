#include "formats/kaldi/embedding_file.h"

#include "base/error.h"
#include "matrix/matrix_io.h"
#include "text/features/feature_matrix.h"

namespace buna {

EmbeddingSpec read_embedding(const FileName& table, const FileName& word_features,
                             const Network& network, const std::string& network_name) {
  EmbeddingSpec spec{read_matrix(table), std::nullopt};
  if (!all_finite(spec.table.view())) fail("the embedding {} holds inf or nan", table.text);
  if (network.input_dim != spec.table.cols() || network.output_dim() != spec.table.cols()) {
    fail(
        "the embedding {} has dimension {}, but the network {} takes {} and gives {}; use the "
        "embedding that it was trained with",
        table.text, spec.table.cols(), network_name, network.input_dim, network.output_dim());
  }
  if (!word_features.text.empty()) {
    try {
      spec.word_features = read_word_features(word_features, spec.table.rows());
    } catch (const Error& error) {
      fail("{} (read as the word features of {})", error.what(), table.text);
    }
  }
  if (spec.vocab_size() < 2) fail("the embedding {} has no words", table.text);
  return spec;
}

}  // namespace buna
