#include "rnnlm/training/minibatch_reader.h"

#include <algorithm>

#include "base/thread_pool.h"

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
      ahead_([this](Job& job) { return start(job); },
             std::clamp(default_thread_count() / 2, 3, 6)) {}

bool MinibatchReader::start(Job& job) {
  const auto* entry = examples_.next();
  if (!entry) return false;
  if (!job.builder) job.builder = builder_;
  job.example = entry->value;
  job.share_read = entry->share_read;
  job.built =
      std::async(std::launch::async, [&job] { job.builder->build(job.example, &job.batch); });
  return true;
}

const Minibatch* MinibatchReader::next() {
  Job* job = ahead_.next();
  if (!job) return nullptr;
  job->built.get();
  bar_.update(job->share_read);
  return &job->batch;
}

}  // namespace buna
