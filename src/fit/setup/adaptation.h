#pragma once

#include "fit/setup/base_model.h"
#include "fit/setup/initial_model.h"

namespace buna {

// The base model with another vocabulary, matched by spelling. Its words keep their embeddings. A
// new word gets the model's features for its spelling and for its frequency in `counts` or, if the
// model has no such features, a mean of words that are spelt like it. Unless `verbatim`, a word
// also matches in another case or Unicode form.
InitialModel adapt_model(BaseModel base, const Vocabulary& vocabulary,
                         const std::vector<double>& counts, bool verbatim);

// For each word, the old one that adapt_model() takes it for, or kNoWord.
std::vector<int32_t> old_ids_of(const Vocabulary& vocabulary, const Vocabulary& old, bool verbatim);

}  // namespace buna
