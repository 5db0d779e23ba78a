#pragma once

#include <future>
#include <optional>
#include <string>

#include "base/prefetcher.h"
#include "base/progress.h"
#include "io/kaldi/table_reader.h"
#include "rnnlm/training/minibatch.h"

namespace buna {

// Reads a table of examples and makes minibatches of them, ahead of their use. Building one takes
// about as long as a GPU should need to train on it, so several are built at once.
class MinibatchReader {
 public:
  // `word_features` may be null, and must outlive the reader. `vocabulary_source` names the file
  // that fixes `vocab_size`, for the error about examples that have another.
  MinibatchReader(const std::string& rspecifier, int vocab_size, const SparseMatrix* word_features,
                  const std::string& vocabulary_source, EmbeddingGradient gradient);

  // Valid until the next call; null at the end.
  const Minibatch* next();

 private:
  struct Job {
    std::optional<MinibatchBuilder> builder;
    Example example;
    Minibatch batch;
    std::optional<double> share_read;
    std::future<void> built;  // last, as destroying it waits for the thread that uses the rest
  };

  bool start(Job& job);

  TableReader<Example> examples_;
  const MinibatchBuilder builder_;  // each job has a copy
  Progress bar_{"Examples"};
  Prefetcher<Job> ahead_;
};

}  // namespace buna
