#include "rnnlm/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace buna {
namespace {

constexpr double kTotalMass = 0x1p61;
constexpr double kCertain = std::numeric_limits<double>::infinity();
// Far above the rounding error of a position on the comb. Words this close to q = 1 are made
// certain, so none is hit twice; teeth keep this far from the ends, so none is lost.
constexpr double kMargin = 1e-8;
// For when the certain words fill the sample. Not 0, so that it leaves them certain.
constexpr double kNegligibleAlpha = 1e-100;

// Calls visit(i) for each set bit i, lowest first, and clears them.
template <typename Visit>
void take_bits(uint64_t& bits, const Visit& visit) {
  for (uint64_t rest = std::exchange(bits, 0); rest != 0; rest &= rest - 1) {
    visit(__builtin_ctzll(rest));
  }
}

}  // namespace

Sampler::Sampler(Span<const float> unigram) : mass_before_(unigram.size() + 1) {
  double total = 0;
  for (const float weight : unigram) {
    BUNA_ASSERT(weight >= 0);
    total += weight;
  }
  BUNA_ASSERT(total > 0 && std::isfinite(total));
  for (int32_t word = 0; word < vocab_size(); ++word) {
    const auto mass = static_cast<int64_t>(std::ceil(unigram[word] / total * kTotalMass));
    mass_before_[word + 1] = mass_before_[word] + mass;
    if (mass > 0) by_mass_.push_back(word);
  }
  std::stable_sort(by_mass_.begin(), by_mass_.end(),
                   [&](int32_t a, int32_t b) { return unigram[a] > unigram[b]; });

  // When a word reaches q = 1, so have the heavier ones, and the lighter ones have q at least in
  // proportion. Required words and sparse terms only add to that sum.
  int64_t rest = mass_before_.back();
  certain_from_.reserve(by_mass_.size());
  for (const int32_t word : by_mass_) {
    const auto heavier = static_cast<double>(certain_from_.size());
    certain_from_.push_back((heavier + static_cast<double>(rest) / mass(word)) * (1 - kMargin));
    rest -= mass(word);
  }
}

const Sample& Sampler::draw(Span<const int32_t> required, int size, Random& random,
                            Scratch& scratch, const Mixture& mixture) const {
  BUNA_ASSERT(size >= 0 && size <= max_sample_size() && mixture.unigram_weight > 0);
  scratch.sparse_probs_.resize(vocab_size());
  scratch.index_of_word_.resize(vocab_size());
  scratch.marks_.resize(vocab_size() / 64 + 1);
  scratch.marked_blocks_.resize(vocab_size() / 4096 + 1);

  mark_words(required, size, mixture, scratch);
  const int64_t unvisited_mass = list_marked_words(scratch);
  const double alpha = solve_alpha(size, unvisited_mass / kTotalMass, scratch);
  comb(size, alpha, kMargin + (1 - 2 * kMargin) * random.uniform(), scratch);

  Sample& sample = scratch.sample_;
  for (int i = 0; i < size; ++i) scratch.index_of_word_[sample.words[i]] = i;
  sample.required_indexes.resize(required.size());
  for (size_t i = 0; i < required.size(); ++i) {
    sample.required_indexes[i] = scratch.index_of_word_[required[i]];
  }
  return sample;
}

// Marks the words to visit and sums their sparse probabilities, scaled to a unigram weight of 1.
void Sampler::mark_words(Span<const int32_t> required, int size, const Mixture& mixture,
                         Scratch& scratch) const {
  for (const Mixture::Term& term : mixture.terms) {
    const auto weight = static_cast<float>(term.weight / mixture.unigram_weight);
    for (const WordProb& entry : term.entries) {
      scratch.sparse_probs_[entry.word] += weight * entry.prob;
      scratch.mark(entry.word);
    }
  }
  for (const int32_t word : required) {
    scratch.sparse_probs_[word] = kCertain;
    scratch.mark(word);
  }
  for (size_t rank = 0; rank < by_mass_.size() && certain_from_[rank] <= size; ++rank) {
    scratch.mark(by_mass_[rank]);
  }
}

// Lists the marked words in order, with their p. Returns the mass of all the others.
int64_t Sampler::list_marked_words(Scratch& scratch) const {
  int64_t unvisited_mass = mass_before_.back();
  scratch.visited_.clear();
  for (size_t block = 0; block < scratch.marked_blocks_.size(); ++block) {
    take_bits(scratch.marked_blocks_[block], [&](int row) {
      const size_t element = block * 64 + row;
      take_bits(scratch.marks_[element], [&](int bit) {
        Scratch::Visited& visited = scratch.visited_.emplace_back();
        const auto word = static_cast<int32_t>(element * 64 + bit);
        visited.word = word;
        visited.prob = mass(word) / kTotalMass + std::exchange(scratch.sparse_probs_[word], 0);
        unvisited_mass -= mass(word);
      });
    });
  }
  return unvisited_mass;
}

// Each round makes certain the words that the last alpha takes to q = 1, and shares what is left of
// the sample among the others, which raises alpha. A few rounds settle it.
double Sampler::solve_alpha(int size, double unvisited_prob, Scratch& scratch) {
  double alpha = 0;
  double limit = std::numeric_limits<double>::max();
  for (int last_certain = -1;;) {
    int certain = 0;
    double uncertain_prob = unvisited_prob;
    for (Scratch::Visited& visited : scratch.visited_) {
      if (visited.prob >= limit) {
        visited.prob = kCertain;
        ++certain;
      } else {
        uncertain_prob += visited.prob;
      }
    }
    BUNA_ASSERT(certain <= size);
    if (certain == size) return kNegligibleAlpha;
    if (certain == last_certain) return alpha;
    last_certain = certain;
    alpha = (size - certain) / uncertain_prob;
    limit = (1 - kMargin) / alpha;
  }
}

void Sampler::comb(int size, double alpha, double offset, Scratch& scratch) const {
  // A visited word is always written, and kept by counting it: a branch here would be a coin toss.
  // So is the end of the vocabulary, which closes the last range of unvisited words.
  scratch.visited_.push_back({vocab_size(), 0});
  std::vector<int32_t>& words = scratch.sample_.words;
  std::vector<float>& probs = scratch.sample_.inv_probs;
  words.resize(size + 1);
  probs.resize(size + 1);
  const double q_per_mass = alpha / kTotalMass;
  const double mass_per_q = 1 / q_per_mass;
  double tooth = offset;  // the distance to the next one
  int32_t begin = 0;
  int count = 0;
  for (const auto& [visited, prob] : scratch.visited_) {
    const double width = q_per_mass * (mass_before_[visited] - mass_before_[begin]);
    for (; tooth < width; tooth += 1, ++count) {
      words[count] = word_at(static_cast<int64_t>(tooth * mass_per_q), begin, visited);
      probs[count] = static_cast<float>(q_per_mass * mass(words[count]));
    }
    tooth -= width;
    begin = visited + 1;

    const double q = std::min(1.0, alpha * prob);
    const int hit = static_cast<int>(tooth < q) | static_cast<int>(q == 1);
    words[count] = visited;
    probs[count] = static_cast<float>(q);
    count += hit;
    tooth += hit - q;
  }
  BUNA_ASSERT(count == size);
  words.pop_back();
  probs.pop_back();
  for (float& prob : probs) prob = 1 / prob;
}

// The word of [begin, end) that lies `mass` into that range.
int32_t Sampler::word_at(int64_t mass, int32_t begin, int32_t end) const {
  const int64_t target = std::min(mass_before_[begin] + mass, mass_before_[end] - 1);
  for (int32_t count = end - begin; count > 1; count -= count / 2) {
    begin += mass_before_[begin + count / 2] <= target ? count / 2 : 0;
  }
  return begin;
}

}  // namespace buna
