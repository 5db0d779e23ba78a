#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cudamatrix/select_device.h"
#include "formats/packed/packed_model.h"
#include "score/arithmetic.h"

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

// `path` is a directory from rnnlm-fit, a finished Kaldi directory or a packed file.
PackedModel read_model(const std::string& path);

// A model ready to score. It is constant: threads share it, each with a Scorer of its own.
class ScoringModel {
 public:
  // `path` is as for read_model().
  ScoringModel(const std::string& path, const ScoringOptions& options);
  // Such a model has no vocabulary.
  ScoringModel(const KaldiModelFiles& files, const ScoringOptions& options);
  // Computes on `device`, which must outlive it, or with the CPU's packed kernels if that is null.
  ScoringModel(PackedModel model, bool normalize, Device* device = nullptr);
  ScoringModel(const ScoringModel&) = delete;
  ScoringModel& operator=(const ScoringModel&) = delete;

  // Words are 1 to vocab_size() - 1.
  int32_t vocab_size() const { return model_.embedding.vocab_size(); }
  int32_t bos() const { return model_.bos; }
  int32_t eos() const { return model_.eos; }
  const Vocabulary& vocabulary() const;
  // Appends the ids that spell `word`: its own, that of the unknown word, or a subword model's
  // pieces from first to last. Returns whether the model knows the word. Throws Error if it does
  // not and has no unknown word. For a reversed() model, reverse the ids of the whole sentence.
  bool spell(std::string_view word, std::vector<int32_t>* ids) const;
  // Whether the caller should give it sentences from their last word.
  bool reversed() const { return model_.reversed; }
  bool normalizes() const { return normalizes_; }

  const PackedModel& packed() const { return model_; }
  std::unique_ptr<Arithmetic> make_arithmetic() const { return arithmetic_(); }

 private:
  void prepare(Device* device);

  std::unique_ptr<Device> gpu_;
  PackedModel model_;
  bool normalizes_;
  ArithmeticFactory arithmetic_;
};

}  // namespace buna
