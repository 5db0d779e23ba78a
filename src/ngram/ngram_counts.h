#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/span.h"
#include "io/files/file_descriptor.h"

namespace buna {

// Weighted counts of the distinct n-grams of one order, from which those of all lower orders
// follow. They are kept in flat hash tables, at about 1.5 * (4 * order + 12) bytes each. There are
// many tables, so that growing one takes little extra memory. When they outgrow a limit they are
// moved to a temporary file, and are merged again one table at a time.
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

    Shard(int order, size_t slots, uint64_t seed)
        : order_(order), seed_(seed), words_(slots * order), counts_(slots) {}
    size_t home_slot(const int32_t* ngram) const;
    void prefetch(const int32_t* ngram) const;
    void add(const int32_t* ngram, const Count& count);
    bool is_crowded() const { return 5 * num_used_ > 4 * num_slots(); }
    void grow();

    int order_;
    uint64_t seed_;  // of the hash
    std::vector<int32_t> words_;
    std::vector<Count> counts_;
    size_t num_used_ = 0;
  };

  // The file, which has no name, is made in `spill_directory` if the tables outgrow `max_bytes`.
  NgramCounts(int order, int32_t bos_symbol, int32_t eos_symbol, int64_t max_bytes,
              std::string spill_directory);

  // Counts each word and the end symbol, after one start symbol. `weight` is above 0.
  void add_sentence(Span<const int32_t> words, float weight);
  // Calls `visit` for each shard of all the counts so far.
  void visit_shards(const std::function<void(const Shard&)>& visit);

 private:
  // Where some n-grams of a shard are in the file: all their words, then their counts.
  struct Run {
    int64_t offset;
    size_t size;
  };

  Shard& shard_of(const int32_t* ngram);
  void spill();
  Shard merge(const std::vector<Run>& runs) const;

  int order_;
  int32_t bos_symbol_, eos_symbol_;
  std::vector<Shard> shards_;
  std::vector<int32_t> padded_;
  size_t num_slots_ = 0, max_slots_;  // of all shards, beyond those that they start with
  std::string spill_directory_;
  Descriptor spill_file_;
  int64_t spilled_bytes_ = 0;
  std::vector<std::vector<Run>> runs_;  // by shard; empty until the first spill
};

}  // namespace buna
