#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/file_name.h"
#include "lat/paths.h"
#include "lat/utterance.h"

namespace buna {

struct ErrorCounts {
  int64_t words = 0, insertions = 0, deletions = 0, substitutions = 0;

  int64_t errors() const { return insertions + deletions + substitutions; }
  ErrorCounts& operator+=(const ErrorCounts& other);
  // As Kaldi prints it: `%WER 12.50 [ 5 / 40, 1 ins, 1 del, 3 sub ]`.
  std::string summary() const;
};

// The fewest edits that turn the reference into the hypothesis.
ErrorCounts count_errors(Span<const int32_t> reference, const Path& hypothesis);

// The same for the closest path of a sorted lattice. One without states stands for no words.
// The time goes with the number of arcs times that of errors.
ErrorCounts count_oracle_errors(Span<const int32_t> reference, const Lattice& lattice);

// A file of lines `key words...`.
class References {
 public:
  explicit References(const FileName& name);

  size_t size() const { return lines_.size(); }
  // The labels of the utterance's words, if it is listed. Words without one get kNoWord.
  std::optional<std::vector<int32_t>> find(const Utterance& utterance,
                                           const WordTable& labels) const;

 private:
  std::map<std::string, std::string> lines_;
};

}  // namespace buna
