// Labelled samples: how they are read, and how minibatches are drawn from them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/span.h"
#include "classify/data/data_settings.h"
#include "classify/data/sequence_batch.h"
#include "classify/value_shape.h"

namespace buna {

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

// `count` as a number of rows, samples or entries, or an Error if there are too many for that.
int32_t checked_count(size_t count);

// With kOptional, for prediction, files may have no targets: then their kind is kNone.
enum class Targets { kRequired, kOptional };

// The samples of all the files, in order; at least one. Completes `settings` with what the first
// call finds out (the words, the mean image, dimensions), and later calls keep to that. Throws
// Error with the file and line of a bad sample.
std::unique_ptr<Dataset> read_dataset(Span<const std::string> paths, DataSettings& settings,
                                      Targets targets = Targets::kRequired);

}  // namespace buna
