// Scoring text as Kaldi's scripts do: a word that the model lacks is an Error.
#pragma once

#include <string>

#include "score/scoring_model.h"

namespace buna {

// With one end for each sentence. The model must normalize.
double closed_perplexity(const ScoringModel& model, int threads, const std::string& text_path);

// Turns lines `key words...` into lines `key cost`, the end included. Leaves the ids in
// `work_directory` as text.int, and each word's score as loglikes.rnn. With `reverse`, or a model
// that asks for it, sentences are scored from their last word.
void write_sentence_costs(const ScoringModel& model, int threads, bool reverse,
                          const std::string& work_directory, const std::string& in,
                          const std::string& out);

}  // namespace buna
