// Scoring whole files: the jobs of rnnlm-score and rnnlm-sentence-probs. Both stream their input.
#pragma once

#include <cstdint>
#include <string>

#include "io/output.h"
#include "matrix/device.h"

namespace buna {

// Writes a line for each line of `text`: the exact log-probability of its sentences, a line without
// words being one empty sentence. With `summary`, writes totals as JSON instead, and these leave
// out lines without words.
void score_text(Device& device, const std::string& model_directory, const FileName& text,
                bool summary, Output& out);

// File names are Kaldi's extended ones.
struct KeyedScoringOptions {
  std::string rnnlm, embedding, text;
  int32_t bos = -1, eos = -1;
  bool normalize = false;
};

// For each line `key id id ...`, writes the key, each word's score and that of the end.
void score_keyed_ids(Device& device, const KeyedScoringOptions& options, Output& out);

}  // namespace buna
