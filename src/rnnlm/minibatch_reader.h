#pragma once

#include <string>

#include "base/prefetcher.h"
#include "io/table_reader.h"
#include "rnnlm/minibatch.h"

namespace buna {

// Reads a table of examples and makes minibatches of them, ahead of their use.
class MinibatchReader {
 public:
  // `word_features` may be null, and must outlive the reader. `vocabulary_source` names the file
  // that fixes `vocab_size`, for the error about examples that have another.
  MinibatchReader(const std::string& rspecifier, int vocab_size, const SparseMatrix* word_features,
                  const std::string& vocabulary_source, EmbeddingGradient gradient);

  // Valid until the next call; null at the end.
  const Minibatch* next() { return ahead_.next(); }

 private:
  TableReader<Example> examples_;
  MinibatchBuilder builder_;
  Prefetcher<Minibatch> ahead_;
};

}  // namespace buna
