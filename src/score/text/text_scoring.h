// Scoring whole files: the jobs of rnnlm-score and rnnlm-sentence-probs. Both stream their input.
#pragma once

#include <string>

#include "io/output.h"
#include "score/scoring_model.h"

namespace buna {

class Options;

struct TextScoringOptions {
  ScoringOptions scoring{true, {}};
  bool summary = false, per_word = false, running_text = false;
  std::string arpa, dev;  // empty if not used
  double arpa_weight = 0.5;

  void add_to(Options& options);
  // Refuses values that are out of range or do not go together.
  void check(const Options& options) const;
};

// Writes a line for each line of `text`: the log-probability of its sentences, a line without words
// being one empty sentence, or with `per_word` each word and its score. With `summary`, writes
// totals as JSON instead, and these leave out lines without words.
void score_text(const std::string& model_path, const TextScoringOptions& options,
                const FileName& text, Output& out);

// For each line `key id id ...`, writes the key, each word's score and that of the end.
// `embedding_name` is for messages.
void score_keyed_ids(const ScoringModel& model, int threads, const FileName& text,
                     const std::string& embedding_name, Output& out);

}  // namespace buna
