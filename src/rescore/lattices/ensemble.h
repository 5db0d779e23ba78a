#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lat/search/sentence_model.h"
#include "rescore/models/model_set.h"
#include "rescore/models/word_scorer.h"
#include "rescore/weights.h"

namespace buna {

// The models of one direction, as a search sees them. A label costs the weighted mean of their
// negated judgements. A state is a whole history, and its key is its last `order` - 1 labels.
class Ensemble final : public SentenceModel {
 public:
  // `models` and `labels` must outlive this. An order of 0 or less keeps all histories apart.
  // Without `priors`, no weights may have a prior_share.
  Ensemble(const ModelSet& models, bool backward, const WordTable& labels, int order, bool priors);

  void set_weights(const Weights& weights);

  int32_t start() const override { return 0; }
  void advance(Span<Step> steps) override;
  bool crowded() const override;
  void expect_only(Span<const int32_t> states) override;

  void clear() override;
  void continue_after(Span<const int32_t> labels) override;
  void set_new_words(const WordTable& words) override;
  int32_t label_limit() const override { return labels_.size() + new_words_.size(); }
  bool knows(int32_t label) override;
  double surcharge(int32_t label) override;

 private:
  // A label as each model reads it: no word, one, or several.
  struct Reading {
    std::vector<std::vector<SpeltWord>> words;  // by model
    uint64_t hash = 0;
  };
  struct History {
    int32_t before;
    uint64_t hash;  // of the last label or, with no order, of all
  };

  std::string_view text_of(int32_t label) const;
  const Reading& reading_of(int32_t label);
  Reading read(std::string_view text);
  void name_successor(const Reading& reading, Step* step);
  double cost_of(size_t model, Span<const WordTerms> words) const;
  void forget_histories();

  const WordTable& labels_;
  const size_t first_model_;
  const bool backward_;
  const int order_;
  std::vector<WordScorer> scorers_;
  std::vector<double> shares_, arpa_weights_;
  ModelScores judgement_{};

  std::vector<std::string> context_;  // as a HypothesisList's
  WordTable new_words_;
  std::vector<std::unique_ptr<Reading>> readings_;  // by label, once it has been met
  std::vector<History> histories_;                  // by state
  std::vector<WordScorer::State> model_states_;     // by state and model
  std::vector<const Reading*> asked_;
};

}  // namespace buna
