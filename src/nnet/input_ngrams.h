// Vectors for the commonest runs of words. A network that has them reads, at each step, the word's
// embedding plus the vector of the longest run that ends there. So it need not spend its few
// weights on what counting knows, and a look-up costs the same however many there are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "matrix/packed_weights.h"

namespace buna {

struct InputNgrams {
  static constexpr int kMaxOrder = 8, kMaxCount = 1 << 24;
  static constexpr int32_t kNone = -1;
  // An n-gram is its first word before a rest, which is a word or this plus an n-gram's number.
  static constexpr int32_t kFirstNgram = 1 << 30;

  static int64_t key_of(int32_t first, int32_t rest) { return int64_t{rest} << 32 | first; }
  int32_t first_of(int32_t ngram) const { return static_cast<int32_t>(keys[ngram]); }
  int32_t rest_of(int32_t ngram) const { return static_cast<int32_t>(keys[ngram] >> 32); }
  // The n-gram without its first word, or kNone if that leaves one word.
  int32_t shorter(int32_t ngram) const { return std::max(rest_of(ngram) - kFirstNgram, kNone); }
  int32_t last_word(int32_t ngram) const;
  int32_t size() const { return static_cast<int32_t>(keys.size()); }

  // out += scale * its vector.
  void add_vector(int32_t ngram, float scale, float* out) const;

  // Or kNone.
  int32_t find(int32_t first, int32_t rest) const;
  // `word`, or `vocab_size` plus the number of the longest n-gram that ends in it. `earlier()`
  // gives the words before it, from the nearest. No n-gram has a word before the start of a
  // sentence.
  template <typename Earlier>
  int32_t input_for(int32_t word, int32_t vocab_size, const Earlier& earlier) const {
    int32_t found = kNone;
    for (int length = 2; length <= order; ++length) {
      const int32_t longer = find(earlier(), found == kNone ? word : kFirstNgram + found);
      if (longer == kNone) break;
      found = longer;
    }
    return found == kNone ? word : vocab_size + found;
  }

  // For another vocabulary, whose word i was old_ids[i], or is new if that is negative. N-grams
  // with a word that is gone are dropped.
  InputNgrams renumbered(const std::vector<int32_t>& old_ids) const;
  // Throws Error unless the parts fit each other and these sizes.
  void validate(int dim, int32_t vocab_size = kFirstNgram) const;

  int order = 1;   // the most words in one
  int wanted = 0;  // how many an xconfig asks training to choose; files do not hold it
  SharedArray<int64_t> keys = {};  // rising, so the shorter come first
  PackedTable vectors = {};        // a row for each key
};

}  // namespace buna
