#pragma once

#include <cstdint>

#include "base/span.h"

namespace buna {

// In a Step, in place of a word.
constexpr int32_t kEndOfSentence = 0;

// A question to a language model, and its answer.
struct Step {
  int32_t state, word;
  float cost = 0;
  int32_t next = 0;
  // Paths that meet in a lattice may go on as one if their last steps have the same key.
  uint64_t key = 0;
};

// A language model as a search sees it. It belongs to one thread.
class SearchModel {
 public:
  virtual ~SearchModel() = default;

  virtual int32_t start() const = 0;
  // Answers all of the steps.
  virtual void advance(Span<Step> steps) = 0;

  // Whether the model's states take so much memory that it would like a call of expect_only().
  virtual bool crowded() const { return false; }
  // A hint that later steps start from these states or from what follows them.
  virtual void expect_only(Span<const int32_t> /*states*/) {}
};

}  // namespace buna
