#pragma once

#include <optional>

#include "matrix/device_array.h"

namespace buna {

// The word embedding that is trained, and that input and output then share: `table` itself, or
// word_features * table.
struct EmbeddingSpec {
  Matrix table;
  std::optional<SparseMatrix> word_features;
  int ngrams = 0;  // so many last rows of the features are only inputs; see ngram_embedding.h

  int vocab_size() const { return word_features ? word_features->rows() - ngrams : table.rows(); }
  const SparseMatrix* features_or_null() const { return word_features ? &*word_features : nullptr; }
};

class Embedding {
 public:
  Embedding(Device& device, const EmbeddingSpec& spec);

  int vocab_size() const { return vocab_size_; }
  bool has_features() const { return has_features_; }
  View table() const { return table_.view(); }

  // The rows for `words`, or for every word if that is empty. Valid until the next call.
  ConstView look_up(const DeviceArray<int32_t>& words);
  void look_up(const int32_t* words, View rows);
  ConstView all_words() { return look_up(DeviceArray<int32_t>(device_)); }

 private:
  Device& device_;
  int vocab_size_;
  bool has_features_;
  DeviceMatrix table_, rows_;
  DeviceSparseMatrix word_features_;
};

}  // namespace buna
