#include "score/scoring_model.h"

#include <utility>

#include "base/log.h"
#include "io/line_reader.h"
#include "io/options.h"
#include "nnet/packing.h"
#include "score/scorer.h"
#include "text/tokenizer/tokenizer.h"

namespace buna {
namespace {

SavedState state_after_prompt(const ScoringModel& model, std::string_view prompt) {
  std::vector<int32_t> ids;
  model.vocabulary().tokenizer()->encode(prompt, &ids);
  if (const int context = model.model().network.context(); ids.size() >= size_t{1} * context) {
    BUNA_WARN("--prompt has {} tokens, but the model's context is {}. It reads the last {}",
              ids.size(), context, context / 2);
    ids.erase(ids.begin(), ids.end() - context / 2);
  }
  Scorer scorer(model);
  HistoryId history = Scorer::start();
  for (const int32_t id : ids) history = scorer.successor(history, id);
  return scorer.save(history);
}

}  // namespace

void ScoringOptions::add_prompt_to(Options& options) {
  options.add_data_file("prompt", &prompt_file,
                        "A text that a pretrained model reads before each sentence");
}

void ScoringOptions::read_prompt() {
  if (!prompt_file.empty()) prompt = read_text(plain_path(prompt_file));
}

void require_reader_of_prompt(const ScoringOptions& options, bool has_pretrained_model) {
  if (!options.prompt_file.empty() && !has_pretrained_model) {
    fail("--prompt needs a pretrained model, from Hugging Face");
  }
}

ScoringModel::ScoringModel(Model model, bool normalize, Device* device, std::string_view prompt)
    : model_(std::move(model)), normalizes_(normalize) {
  prepare(device, prompt);
}

ScoringModel::ScoringModel(Model model,
                           const std::function<ArithmeticFactory(const Model&)>& choose)
    : model_(std::move(model)), normalizes_(true), arithmetic_(choose(model_)) {}

void ScoringModel::prepare(Device* device, std::string_view prompt) {
  normalizes_ |= !model_.normalizes_itself;
  if (normalizes_ || device) model_.verify();  // either reads the whole model
  // Every state is about to meet every word.
  if (normalizes_ && !device) model_.output_vectors() = model_.output_vectors().expanded();
  pack(model_.network);
  arithmetic_ = device ? device_arithmetic(model_, *device) : cpu_arithmetic(model_);
  if (!prompt.empty() && model_.is_pretrained()) prompt_state_ = state_after_prompt(*this, prompt);
}

}  // namespace buna
