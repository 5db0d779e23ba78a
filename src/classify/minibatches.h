#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/prefetcher.h"
#include "base/random.h"
#include "classify/data/dataset.h"
#include "parallel/ranks.h"

namespace buna {

// Some of a dataset's samples, in the order of their use.
struct Selection {
  const Dataset* data = nullptr;
  std::vector<int32_t> samples;

  static Selection all_of(const Dataset& data);
  int size() const { return static_cast<int>(samples.size()); }

  // Sorts each run of `window` minibatches by length, so that a recurrence needs little padding.
  // With `random`, then shuffles the minibatches of each run.
  void sort_by_length(int minibatch_size, int window, Random* random = nullptr);
};

// One pass over a selection, drawn ahead on another thread.
class Minibatches {
 public:
  struct Minibatch {
    Span<const int32_t> own;  // this rank's share, which may be empty
    Samples samples;          // of `own`
    int total = 0;            // the samples of all ranks
  };

  // `selection` must outlive this object.
  Minibatches(const Selection& selection, int minibatch_size, const Ranks& ranks,
              std::optional<uint64_t> augmentation_seed = std::nullopt);

  // Valid until the next call; null at the end.
  const Minibatch* next();

 private:
  // Small minibatches change threads many at a time.
  using Bundle = std::vector<Minibatch>;

  bool fill(Bundle& bundle);

  const Selection& selection_;
  int minibatch_size_;
  const Ranks& ranks_;
  std::optional<uint64_t> augmentation_seed_;
  int drawn_ = 0;
  const Bundle* bundle_ = nullptr;
  size_t taken_ = 0;
  Prefetcher<Bundle> bundles_;
};

}  // namespace buna
