#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/span.h"

namespace buna {

// Weighted counts of the distinct n-grams of one order, from which those of all lower orders
// follow. They are kept in flat hash tables, at about 1.5 * (4 * order + 12) bytes each. There are
// many tables, so that growing one takes little extra memory.
class NgramCounts {
 public:
  // Fills the part of a history that lies before the sentence.
  static constexpr int32_t kBeforeStart = 0;

  struct __attribute__((packed)) Count {
    double sum = 0;
    float max = 0;  // the largest weight of an occurrence

    void add(const Count& other) {
      sum += other.sum;
      max = other.max > max ? other.max : max;
    }
  };

  // All n-grams with the same latest word of history are in one shard.
  class Shard {
   public:
    size_t num_slots() const { return counts_.size(); }
    bool used(size_t slot) const { return counts_[slot].max > 0; }
    // The word at `distance` before the predicted one.
    int32_t word(size_t slot, int distance) const {
      return words_[(slot + 1) * order_ - 1 - distance];
    }
    const Count& count(size_t slot) const { return counts_[slot]; }

   private:
    friend class NgramCounts;

    Shard(int order, size_t slots) : order_(order), words_(slots * order), counts_(slots) {}
    size_t home_slot(const int32_t* ngram) const;
    void prefetch(const int32_t* ngram) const;
    void add(const int32_t* ngram, const Count& count);
    void grow();

    int order_;
    std::vector<int32_t> words_;
    std::vector<Count> counts_;
    size_t num_used_ = 0;
  };

  NgramCounts(int order, int32_t bos_symbol, int32_t eos_symbol);

  // Counts each word and the end symbol, after one start symbol. `weight` is above 0.
  void add_sentence(Span<const int32_t> words, float weight);
  const std::vector<Shard>& shards() const { return shards_; }

 private:
  Shard& shard_of(const int32_t* ngram);

  int order_;
  int32_t bos_symbol_, eos_symbol_;
  std::vector<Shard> shards_;
  std::vector<int32_t> padded_;
};

}  // namespace buna
