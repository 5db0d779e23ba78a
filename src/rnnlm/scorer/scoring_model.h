#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "cudamatrix/select_device.h"
#include "text/vocabulary.h"

namespace buna {

struct ScoringOptions {
  // Subtracts log Z, which makes scores exact log-probabilities at the cost of a product with the
  // whole vocabulary for each state.
  bool normalize = false;
  DeviceOptions device;
};

// A model as Kaldi's programs take it. The names are extended ones.
struct KaldiModelFiles {
  std::string network, word_embedding;
  int32_t bos = -1, eos = -1;
};

// A model ready to score. It is constant: threads share it, each with a Scorer of its own.
class ScoringModel {
 public:
  // `path` is a directory from rnnlm-fit, a finished Kaldi directory or a packed file.
  ScoringModel(const std::string& path, const ScoringOptions& options);
  // Such a model has no vocabulary.
  ScoringModel(const KaldiModelFiles& files, const ScoringOptions& options);
  ~ScoringModel();

  // Words are 1 to vocab_size() - 1.
  int32_t vocab_size() const;
  int32_t bos() const;
  int32_t eos() const;
  const Vocabulary& vocabulary() const;

  struct Parts;
  const Parts& parts() const { return *parts_; }

 private:
  std::unique_ptr<Parts> parts_;
};

}  // namespace buna
