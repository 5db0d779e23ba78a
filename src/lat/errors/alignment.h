// The fewest edits between two sequences of words.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/span.h"

namespace buna {

enum class Edit : uint8_t { kMatch, kSubstitution, kInsertion, kDeletion };

// The edits that turn `reference` into `hypothesis`, in order. Words are numbered from 0, without
// large gaps. Memory grows with their lengths, and time with a 64th of their product.
std::vector<Edit> align(Span<const int32_t> reference, Span<const int32_t> hypothesis);

struct ErrorCounts {
  int64_t words = 0, insertions = 0, deletions = 0, substitutions = 0;

  int64_t errors() const { return insertions + deletions + substitutions; }
  double percent() const;
  ErrorCounts& operator+=(const ErrorCounts& other);
  // As Kaldi prints it: `%WER 12.50 [ 5 / 40, 1 ins, 1 del, 3 sub ]`.
  std::string summary() const;
};

ErrorCounts count_edits(Span<const Edit> edits);

inline ErrorCounts count_errors(Span<const int32_t> reference, Span<const int32_t> hypothesis) {
  return count_edits(align(reference, hypothesis));
}

}  // namespace buna
