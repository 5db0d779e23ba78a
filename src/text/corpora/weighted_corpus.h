#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/corpora/text_directory.h"
#include "text/words/vocabulary.h"

namespace buna {

// How an epoch's text is cut into the pieces that one job trains on.
struct SplitPlan {
  int32_t splits = 1;
  int64_t repeats = 1;  // passes over the only split of a small text
};

// A text directory under its data weights. Its memory does not grow with the text.
class WeightedCorpus {
 public:
  WeightedCorpus(const std::string& text_directory, const std::string& weights_path)
      : text_(text_directory), sources_(text_.read_weights(weights_path)) {}

  SplitPlan plan_splits(int64_t words_per_split) const;

  // In these two, a word outside the vocabulary becomes its unknown word if `map_unknown`, and is
  // otherwise an Error.

  // By word id, the sum of multiplicity * weight * count.
  std::vector<double> counts(const Vocabulary& vocabulary, bool map_unknown) const;
  // Deals the lines out to 1.txt, 2.txt, ... as `weight id id ...`; a source's copies start at
  // evenly spaced files. Then writes dev.txt and, last, info/num_splits.
  void write_splits(const Vocabulary& vocabulary, bool map_unknown, int32_t splits,
                    const std::string& directory) const;

 private:
  TextDirectory text_;
  std::vector<WeightedSource> sources_;
};

}  // namespace buna
