// Scoring whole files: the jobs of rnnlm-score and rnnlm-sentence-probs. Both stream their input.
#pragma once

#include <string>

#include "io/output.h"
#include "rnnlm/scorer/scoring_model.h"

namespace buna {

// Writes a line for each line of `text`: the log-probability of its sentences, a line without words
// being one empty sentence. With `summary`, which needs a model that normalizes, writes totals as
// JSON instead, and these leave out lines without words.
void score_text(const ScoringModel& model, int threads, const FileName& text, bool summary,
                Output& out);

// For each line `key id id ...`, writes the key, each word's score and that of the end.
// `embedding_name` is for messages.
void score_keyed_ids(const ScoringModel& model, int threads, const FileName& text,
                     const std::string& embedding_name, Output& out);

}  // namespace buna
