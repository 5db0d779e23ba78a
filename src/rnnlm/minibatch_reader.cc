#include "rnnlm/minibatch_reader.h"

namespace buna {

MinibatchReader::MinibatchReader(const std::string& rspecifier, int vocab_size,
                                 const SparseMatrix* word_features,
                                 const std::string& vocabulary_source, EmbeddingGradient gradient)
    : examples_(rspecifier,
                [vocab_size, vocabulary_source](KaldiReader& reader, Example* example) {
                  example->read(reader);
                  if (example->vocab_size != vocab_size) {
                    reader.fail("the example is for {} words, but {} has {}", example->vocab_size,
                                vocabulary_source, vocab_size);
                  }
                }),
      builder_(vocab_size, word_features, gradient),
      ahead_([this](Minibatch& batch) {
        const auto* entry = examples_.next();
        if (entry) builder_.build(entry->value, &batch);
        return entry != nullptr;
      }) {}

}  // namespace buna
