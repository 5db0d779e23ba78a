#pragma once

#include <optional>
#include <string>

#include "io/file_name.h"
#include "matrix/device_array.h"
#include "nnet/network_spec.h"

namespace buna {

// The word embedding, which input and output share: `table` itself, or word_features * table.
struct EmbeddingSpec {
  Matrix table;
  std::optional<SparseMatrix> word_features;

  int vocab_size() const { return word_features ? word_features->rows() : table.rows(); }
  const SparseMatrix* features_or_null() const { return word_features ? &*word_features : nullptr; }
};

// Reads a table and, unless that name is empty, word features. Refuses them, naming both parts, if
// they do not fit each other or the network.
EmbeddingSpec read_embedding(const FileName& table, const FileName& word_features,
                             const NetworkSpec& network, const std::string& network_name);

class Embedding {
 public:
  Embedding(Device& device, const EmbeddingSpec& spec);

  int vocab_size() const { return vocab_size_; }
  bool has_features() const { return has_features_; }
  View table() const { return table_.view(); }

  // The rows for `words`, or for every word if that is empty. Valid until the next call.
  ConstView look_up(const DeviceArray<int32_t>& words);
  ConstView all_words() { return look_up(DeviceArray<int32_t>(device_)); }

 private:
  Device& device_;
  int vocab_size_;
  bool has_features_;
  DeviceMatrix table_, rows_;
  DeviceSparseMatrix word_features_;
};

}  // namespace buna
