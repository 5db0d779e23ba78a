// Carrying a model over to another word list.
#pragma once

#include <cstdint>
#include <vector>

#include "matrix/matrix.h"
#include "text/words/vocabulary.h"

namespace buna {

// For each word of `vocabulary`, its id in `old`, or kNoWord. Words are matched by spelling, and
// the special symbols also where the two spell them differently.
std::vector<int32_t> match_words(const Vocabulary& vocabulary, const Vocabulary& old);

// Adds the entries of `row` to the row that `to` is building.
void copy_entries(const SparseMatrix& from, int row, SparseMatrix* to);

// Row i is row old_ids[i] of `old` or, if that is kNoWord, row i of `fresh`.
SparseMatrix merge_word_features(const std::vector<int32_t>& old_ids, const SparseMatrix& old,
                                 const SparseMatrix& fresh);

}  // namespace buna
