#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cudamatrix/select_device.h"
#include "formats/open_model.h"
#include "score/arithmetic.h"
#include "score/saved_state.h"

namespace buna {

struct ScoringOptions {
  // Subtracts log Z, which makes scores exact log-probabilities at the cost of a product with the
  // whole vocabulary for each state. It is always done for a model that does not normalize itself.
  bool normalize = false;
  DeviceOptions device;
  // Text that a pretrained model reads before every sentence. Other models do not.
  std::string prompt_file = {}, prompt = {};

  void add_prompt_to(Options& options);
  // Sets `prompt` from its file, if one is named.
  void read_prompt();
};

// A model ready to score. It is constant: threads share it, each with a Scorer of its own.
class ScoringModel {
 public:
  // `source` is as for read_model().
  template <typename Source>
  ScoringModel(const Source& source, const ScoringOptions& options)
      : gpu_(select_gpu(options.device)),
        model_(read_model(source)),
        normalizes_(options.normalize) {
    prepare(gpu_.get(), options.prompt);
  }
  // Computes on `device`, which must outlive it, or with the CPU's packed kernels if that is null.
  ScoringModel(Model model, bool normalize, Device* device = nullptr, std::string_view prompt = {});
  // Normalizes, and computes with what `choose` makes of its copy of the model, which is packed.
  ScoringModel(Model model, const std::function<ArithmeticFactory(const Model&)>& choose);
  ScoringModel(const ScoringModel&) = delete;
  ScoringModel& operator=(const ScoringModel&) = delete;

  // Words are 1 to vocab_size() - 1.
  int32_t vocab_size() const { return model_.vocab_size(); }
  int32_t bos() const { return model_.bos; }
  int32_t eos() const { return model_.eos; }
  const Vocabulary& vocabulary() const { return model_.words(); }
  // As Vocabulary's. For a reversed() model, reverse the ids of the whole sentence.
  bool spell(std::string_view word, std::vector<int32_t>* ids) const {
    return vocabulary().spell(word, ids);
  }
  // Whether the caller should give it sentences from their last word.
  bool reversed() const { return model_.reversed; }
  bool normalizes() const { return normalizes_; }
  // Null unless sentences begin after a prompt.
  const SavedState* prompt_state() const { return prompt_state_ ? &*prompt_state_ : nullptr; }

  // Its network is packed.
  const Model& model() const { return model_; }
  std::unique_ptr<Arithmetic> make_arithmetic() const { return arithmetic_(); }

 private:
  void prepare(Device* device, std::string_view prompt);

  std::unique_ptr<Device> gpu_;
  Model model_;
  bool normalizes_;
  ArithmeticFactory arithmetic_;
  std::optional<SavedState> prompt_state_;
};

// Throws Error if there is a prompt, and no model to read it.
void require_reader_of_prompt(const ScoringOptions& options, bool has_pretrained_model);

}  // namespace buna
