#include "rnnlm/embedding.h"

#include "base/error.h"
#include "matrix/matrix_io.h"
#include "text/features/feature_matrix.h"

namespace buna {

EmbeddingSpec read_embedding(const FileName& table, const FileName& word_features,
                             const NetworkSpec& network, const std::string& network_name) {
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

Embedding::Embedding(Device& device, const EmbeddingSpec& spec)
    : device_(device),
      vocab_size_(spec.vocab_size()),
      has_features_(spec.word_features.has_value()),
      table_(device, spec.table.view()),
      rows_(device),
      word_features_(device) {
  if (spec.word_features) word_features_.upload(*spec.word_features);
}

ConstView Embedding::look_up(const DeviceArray<int32_t>& words) {
  if (!has_features_ && words.size() == 0) return table();
  const int count = words.size() == 0 ? vocab_size_ : static_cast<int>(words.size());
  const View rows = rows_.resize(count, table().cols);
  if (has_features_) {
    device_.run(SparseProduct{word_features_.view(), table(), rows, 0, words.data()});
  } else {
    device_.combine(table(), words.data(), 1, 0, rows);
  }
  return rows;
}

}  // namespace buna
