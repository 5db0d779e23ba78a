#include "rnnlm/embedding.h"

namespace buna {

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
  look_up(words.data(), rows);
  return rows;
}

void Embedding::look_up(const int32_t* words, View rows) {
  if (has_features_) {
    device_.run(SparseProduct{word_features_.view(), table(), rows, 0, words});
  } else {
    device_.combine(table(), words, 1, 0, rows);
  }
}

}  // namespace buna
