#pragma once

#include <cstdint>
#include <vector>

#include "nnet/input_ngrams.h"
#include "rnnlm/examples/sampler.h"
#include "rnnlm/training/minibatch.h"
#include "text/corpora/corpus.h"

namespace buna {

// The place of a minibatch in an endless stream of epochs.
struct StreamPosition {
  int64_t epoch = 0;
  int64_t window = 0;
  int64_t batch = 0;

  bool same_window(StreamPosition other) const {
    return epoch == other.epoch && window == other.window;
  }
};

struct StreamOptions {
  uint64_t seed = 0;
  int positions = 0;  // in a minibatch, padding included
  int samples = 0;    // besides the targets; 0 for no sampling
  bool reverse = false;
  int part = 0, parts = 1;  // of each minibatch's sequences
};

struct StreamedBatch {
  Minibatch minibatch;
  bool idle = false;            // the part has no sequence, so the minibatch holds another part's
  int64_t tokens = 0;           // of all parts
  double unigram_log_prob = 0;  // of those tokens
  StreamPosition next;
};

// The counts by word id that a BatchStream gives on average.
std::vector<double> streamed_counts(const Corpus& corpus);

// Minibatches of whole sentences of similar length, in random order. Each depends only on the
// options and its position, so a run can go on from any of them.
//
// A sentence too long for a minibatch is cut into pieces that start with <brk>. A word that occurs
// once is sometimes given as the unknown word, which teaches the model how often to expect new
// words and how to go on after one.
class BatchStream {
 public:
  // The corpus and the features, which have rows for the n-grams, must outlive the stream.
  BatchStream(const Corpus& corpus, const SparseMatrix& word_features, const InputNgrams& ngrams,
              const StreamOptions& options, StreamPosition start);

  void next(StreamedBatch* batch);
  void seek(StreamPosition position);

 private:
  // Targets `first` to `first + length - 1` of a sentence, whose last target is its end.
  struct Piece {
    int64_t sentence;
    int64_t first;
    int length;
  };

  BatchStream(const Corpus& corpus, const std::vector<double>& counts,
              const SparseMatrix& word_features, const InputNgrams& ngrams,
              const StreamOptions& options, StreamPosition start);

  void load_window();
  void fill_example(Span<const Piece> pieces);
  void take_all_words();
  void sample(Random& random);

  const Corpus& corpus_;
  InputNgrams ngrams_;
  StreamOptions options_;
  StreamPosition position_;
  std::vector<float> log_unigram_;
  Sampler sampler_;
  Sampler::Scratch scratch_;
  MinibatchBuilder builder_;
  Sentences window_;
  std::vector<Piece> pieces_;
  std::vector<Span<const Piece>> batches_;
  Example example_;
  std::vector<uint8_t> is_target_;  // by word; zero between minibatches
};

}  // namespace buna
