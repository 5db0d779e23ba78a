// A model as the C and Python interfaces present it: text in, scores out, from any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "capi/encoded_texts.h"
#include "capi/state.h"
#include "capi/workers.h"
#include "score/batch_scorer.h"

namespace buna {

class SharedModel {
 public:
  // `flags` are rnnlm-score's.
  SharedModel(const std::string& path, const std::vector<std::string>& flags);

  const ScoringModel& model() const { return model_; }
  const std::string& path() const { return path_; }
  int threads() const { return threads_; }
  const std::string& prompt() const { return prompt_; }
  // The same weights on the same device, with the other options. This must outlive it.
  std::unique_ptr<ScoringModel> reopened(const ScoringOptions& options) const {
    return std::make_unique<ScoringModel>(model_.model(), options.normalize, gpu_.get(),
                                          options.prompt);
  }
  std::string_view token(int32_t id) const;
  // Appends the word's ids in the order in which the model reads them. Returns whether it is known.
  // A pretrained model has a space before every word but the first, and no id for `</s>`. To a
  // model of prose, it may be several words or none.
  bool spell(std::string_view word, std::vector<int32_t>* ids, bool is_first = false) const;

  // Each text is read as rnnlm-score reads a line.
  WordScores score(Span<const std::string_view> texts, Boundaries boundaries) const;

  const State& sentence_start() const { return sentence_start_; }
  const State& no_context() const { return no_context_; }
  // Fills `scores` unless it is empty, and returns the states after the words or ids.
  std::vector<State> advance(Span<const State> states, Span<const std::string_view> words,
                             Span<float> scores) const;
  std::vector<State> advance(Span<const State> states, Span<const int32_t> ids,
                             Span<float> scores) const;
  // As Scorer::distributions().
  void distributions(Span<const State> states, Span<float> out) const;

 private:
  SharedModel(const std::string& path, const ScoringOptions& options);

  State compute_start() const;
  State compute_no_context() const;
  void check(const State& state) const;
  State after(const State& state, int32_t id) const;
  template <typename Job>
  void with_histories(Span<const State> states, const Job& job) const;

  std::string path_, prompt_;
  int threads_;
  std::unique_ptr<Device> gpu_;
  ScoringModel model_;
  Spelling spelling_{model_.vocabulary()};
  Workers<Scorer> scorers_;
  Workers<BatchScorer> serial_scorers_, parallel_scorers_;
  int32_t gap_;  // the id that stands for unknown words before a text
  State sentence_start_, no_context_;
};

}  // namespace buna
