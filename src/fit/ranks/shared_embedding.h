#pragma once

#include <memory>

#include "parallel/gradient_exchange.h"
#include "rnnlm/training/trainer.h"

namespace buna {

// The embedding in a synchronous step. The ranks have the same active words, and exchange only
// those words' rows. Every rank makes the same calls. With this class itself, each has the whole
// table.
class SharedEmbedding : public StepPartners {
 public:
  explicit SharedEmbedding(GradientExchange& exchange) : exchange_(exchange) {}

  // Returns what embedding_trainer() must be given, once the exchange has finished.
  virtual View start_sum(View word_gradient) {
    exchange_.start_sum(word_gradient);
    return word_gradient;
  }

  // These move the table, or all state, between the ranks and their whole models.
  virtual void collect_table() {}
  virtual void collect_state() {}
  virtual void take_state() {}

 private:
  GradientExchange& exchange_;
};

// Looking words up, carrying their gradient through the features and the learner's step all treat
// each column apart. So each rank keeps only some columns up to date, and none repeats another's
// work. With a learner that mixes columns, every rank updates the whole table instead.
std::unique_ptr<SharedEmbedding> share_embedding(Trainer& whole, const SparseMatrix& word_features,
                                                 const Ranks& ranks, GradientExchange& exchange);

}  // namespace buna
