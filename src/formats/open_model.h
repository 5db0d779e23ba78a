#pragma once

#include <cstdint>
#include <string>

#include "rnnlm/model.h"

namespace buna {

// `path` is a directory from rnnlm-fit, a finished Kaldi directory, a Hugging Face folder or a
// packed file.
Model read_model(const std::string& path);

// A model as Kaldi's programs take it. The names are extended ones.
struct KaldiModelFiles {
  std::string network, word_embedding;
  int32_t bos = -1, eos = -1;
};
// It has no vocabulary.
Model read_model(const KaldiModelFiles& files);

}  // namespace buna
