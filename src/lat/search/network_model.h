#pragma once

#include <cstdint>
#include <vector>

#include "lat/search/sentence_model.h"
#include "score/scorer.h"

namespace buna {

// An RNNLM whose word ids are a lattice's labels, as Kaldi's programs have it. A state is a whole
// history, and its key is its last `order` - 1 words.
class NetworkModel final : public SentenceModel {
 public:
  // `model` must outlive this. An order of 0 or less keeps all histories apart.
  NetworkModel(const ScoringModel& model, int order) : scorer_(model), order_(order) {}

  int32_t start() const override { return Scorer::start(); }
  void advance(Span<Step> steps) override;
  bool crowded() const override { return scorer_.crowded(); }
  void expect_only(Span<const int32_t> states) override { scorer_.expect_only(states); }
  // Sets only `next` and `key`, which needs no work from the network.
  void name_successor(Step* step);

  void clear() override { scorer_.clear(); }
  int32_t label_limit() const override { return scorer_.model().vocab_size(); }

 private:
  struct History {
    int32_t before, word;
  };

  Scorer scorer_;
  int order_;
  std::vector<History> histories_;  // by state
  std::vector<int32_t> states_, words_;
  std::vector<float> scores_;
};

}  // namespace buna
