#pragma once

#include <string_view>
#include <vector>

#include "matrix/matrix.h"
#include "text/words/vocabulary.h"

namespace buna {

// An embedding for each of `words`: a weighted mean of the `known` words' embeddings, in which
// those count most that share long and rare character n-grams with it. A word that shares none gets
// the plain mean.
Matrix embed_by_spelling(const std::vector<std::string_view>& words, const Vocabulary& known,
                         ConstView embeddings);

}  // namespace buna
