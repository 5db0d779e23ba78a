#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/span.h"
#include "io/line_reader.h"

namespace buna {

// Reads Kaldi's integer text: on each line a weight above 0, then the word ids of a sentence,
// without its start and end symbols. Blank lines are skipped. A text with no sentence is an Error.
class WeightedTextReader {
 public:
  // A symbol that the text must not contain.
  struct Reserved {
    int32_t word;
    std::string name;
  };

  // Ids must be in [1, vocab_size).
  WeightedTextReader(const FileName& name, int vocab_size, std::vector<Reserved> reserved);

  // Moves to the next sentence. False at the end.
  bool next();
  float weight() const { return weight_; }
  Span<const int32_t> words() const { return words_; }
  // The number of sentences so far.
  int64_t count() const { return count_; }

 private:
  int32_t parse_word(std::string_view field) const;

  LineReader lines_;
  int vocab_size_;
  std::vector<Reserved> reserved_;
  float weight_ = 0;
  std::vector<int32_t> words_;
  int64_t count_ = 0;
};

}  // namespace buna
