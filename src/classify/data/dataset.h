// Labelled samples: how they are read, and how minibatches are drawn from them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/span.h"
#include "classify/value_shape.h"
#include "nnet/sequence_batch.h"
#include "text/word_table.h"

namespace buna {

class Options;
class SafetensorsReader;
class SafetensorsWriter;

// Samples in host memory. At most one of `labels` and `targets` is filled.
struct Samples {
  SequenceBatch input;          // its value, sparse or ids, as ValueShape::kind says
  std::vector<int32_t> labels;  // a class for each sample, from 0
  Matrix targets;               // a row for each sample
};

struct TargetShape {
  enum class Kind { kNone, kLabels, kVectors };

  Kind kind = Kind::kNone;
  int dim = 0;                     // the length of a vector, or one more than the largest label
  std::string largest_label = {};  // its place, for a message
};

class Dataset {
 public:
  virtual ~Dataset() = default;

  virtual int size() const = 0;
  virtual ValueShape input_shape() const = 0;
  virtual TargetShape target_shape() const = 0;
  // The number of a sample's rows.
  virtual int length(int sample) const = 0;
  // Overwrites `out` with these samples, reusing its memory. With a seed, images are cropped and
  // mirrored at random, each by mix(seed, sample) alone. Several threads may draw at once.
  virtual void draw(Span<const int32_t> samples, std::optional<uint64_t> augmentation_seed,
                    Samples& out) const = 0;
};

// All that turns files into samples. A model keeps it, so that new data is read in the same way.
struct DataSettings {
  std::string format;  // --format: text, slots, ctf, images, fann or idx

  // Labelled text.
  std::string vocabulary;  // --vocabulary: a file of one word a line
  // --split-sentences: a second level, which ends a sentence after `.`, `?` or `!`.
  bool split_sentences = false;
  int32_t min_count = 1, max_words = 0;  // limit a vocabulary that is built
  // --word-ngrams: runs of 2 to so many words get ids too, hashed into buckets after the words'.
  int32_t word_ngrams = 1, ngram_buckets = 1 << 20;
  // If this is empty, read_dataset() fills it from `vocabulary`, or else from the first text read.
  WordTable words;
  int32_t unknown_id = kNoWord;  // of other words; kNoWord stands for words.size()

  // The CNTK text format.
  std::string input_stream = "features", target_stream = "labels";
  int32_t max_errors = 0;

  // Images.
  std::string image_shape;  // HEIGHTxWIDTHxMAPS
  std::string mean_file;
  std::vector<float> mean;  // read from it, laid out like an image
  float crop = 1;           // the least side of a random square, as a share of the shorter side
  bool mirror = false;

  // What the first call of read_dataset() finds out. It does so for dimensions that are 0.
  bool complete = false;
  int32_t input_dim = 0, target_dim = 0;
  bool sequences = false, sparse_input = false;  // of the CNTK text format

  void add_to(Options& options);
  // Uses metadata and tensors whose names begin with `data.`. This object must outlive the writer.
  void save(SafetensorsWriter& file) const;
  // Leaves alone the settings that were given as `options`.
  void load(const SafetensorsReader& file, const Options& options);
  // Throws Error for a value out of range or, until `complete`, an option of another format.
  void check() const;
};

// With kOptional, for prediction, files may have no targets: then their kind is kNone.
enum class Targets { kRequired, kOptional };

// The samples of all the files, in order; at least one. Completes `settings` with what the first
// call finds out (the words, the mean image, dimensions), and later calls keep to that. Throws
// Error with the file and line of a bad sample.
std::unique_ptr<Dataset> read_dataset(Span<const std::string> paths, DataSettings& settings,
                                      Targets targets = Targets::kRequired);

}  // namespace buna
