// Draws the words over which importance sampling sums the normalizer.
#pragma once

#include <cstdint>
#include <vector>

#include "base/random.h"
#include "base/span.h"
#include "ngram/word_prob.h"

namespace buna {

// The distribution p(w) = unigram_weight * u(w) + the sum over terms of weight * prob(w), where u
// is the sampler's unigram, normalized. Only the ratios of the weights matter.
struct Mixture {
  struct Term {
    Span<const WordProb> entries;
    double weight;
  };

  double unigram_weight = 1;  // above 0
  std::vector<Term> terms;
};

struct Sample {
  std::vector<int32_t> words;             // distinct and ascending
  std::vector<float> inv_probs;           // 1 / q(w) for each
  std::vector<int32_t> required_indexes;  // where each required word stands in `words`
};

// Samples S distinct words so that word w is among them with probability q(w): 1 for the required
// words, and min(1, alpha * p(w)) for the others, with alpha such that the q(w) sum to S.
//
// This is systematic sampling: the q(w) lie end to end in the order of the words, and a comb with
// teeth one apart falls on them at a random offset. Only the words that are required, named by a
// term or frequent enough to reach q = 1 are visited. Between those, q is proportional to the
// unigram, so a tooth is placed by a guided search of its cumulative sums. A draw with K such words
// takes about O(K + S) time, and O(K + S log V) at worst.
class Sampler {
 public:
  // Working memory for one thread: 8 bytes for each word of the vocabulary.
  class Scratch {
    friend class Sampler;

    struct Visited {
      int32_t word;
      double prob;  // infinite once q is known to be 1
    };

    // One that fell between the visited words.
    struct Tooth {
      int64_t mass;  // its place in the unigram's cumulative sums
      int index;     // in the sample
    };

    void mark(int32_t word) {
      marks_[word / 64] |= uint64_t{1} << (word % 64);
      marked_blocks_[word / 4096] |= uint64_t{1} << (word / 64 % 64);
    }

    // These three are zero between draws.
    std::vector<float> sparse_probs_;
    std::vector<uint64_t> marks_, marked_blocks_;  // a bit per word; a bit per element of marks_
    std::vector<Visited> visited_;
    std::vector<Tooth> teeth_;
    std::vector<int32_t> index_of_word_;
    Sample sample_;
  };

  // `unigram` has a weight for each word, at any scale. Zeros are allowed, but not all zeros.
  explicit Sampler(Span<const float> unigram);

  int vocab_size() const { return static_cast<int>(mass_before_.size()) - 1; }
  // The number of words whose weight is not zero.
  int max_sample_size() const { return static_cast<int>(by_mass_.size()); }

  // `required` holds ids below vocab_size(), with repeats and zero weights allowed. `size` is at
  // least the number of distinct required words and at most max_sample_size(). The result lives in
  // `scratch` until its next use. Threads may call this at once, each with its own `random` and
  // `scratch`.
  const Sample& draw(Span<const int32_t> required, int size, Random& random, Scratch& scratch,
                     const Mixture& mixture = {}) const;

 private:
  int64_t mass(int32_t word) const { return mass_before_[word + 1] - mass_before_[word]; }
  void build_guide();

  void mark_words(Span<const int32_t> required, int size, const Mixture& mixture,
                  Scratch& scratch) const;
  int64_t list_marked_words(Scratch& scratch) const;
  static double solve_alpha(int size, double unvisited_prob, Scratch& scratch);
  void comb(int size, double alpha, double offset, Scratch& scratch) const;
  void resolve_teeth(double q_per_mass, Scratch& scratch) const;

  // The unigram in fixed point, so that the mass of a range of words is exact however small it is.
  std::vector<int64_t> mass_before_;
  // Narrows the search of those sums: entry i is the word at mass i << guide_shift_.
  std::vector<int32_t> guide_;
  int guide_shift_ = 0;
  std::vector<int32_t> by_mass_;  // the words with any mass, heaviest first
  // For each of those, the least sample size at which its unigram mass can make it certain.
  std::vector<double> certain_from_;
};

}  // namespace buna
