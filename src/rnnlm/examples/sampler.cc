#include "rnnlm/examples/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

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
  build_guide();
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

void Sampler::build_guide() {
  const int64_t last_mass = mass_before_.back() - 1;
  while ((last_mass >> guide_shift_) > vocab_size()) ++guide_shift_;
  guide_.resize((last_mass >> guide_shift_) + 2);
  int32_t word = 0;
  for (size_t i = 0; i < guide_.size(); ++i) {
    const int64_t mass = std::min(static_cast<int64_t>(i) << guide_shift_, last_mass);
    while (mass_before_[word + 1] <= mass) ++word;
    guide_[i] = word;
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
  // The end of the vocabulary closes the last range of unvisited words.
  scratch.visited_.push_back({vocab_size(), 0});
  std::vector<int32_t>& words = scratch.sample_.words;
  std::vector<float>& probs = scratch.sample_.inv_probs;
  scratch.teeth_.clear();
  words.resize(size + 1);
  probs.resize(size + 1);
  const double q_per_mass = alpha / kTotalMass;
  const double mass_per_q = 1 / q_per_mass;
  double tooth = offset;  // the distance to the next one
  int32_t begin = 0;
  int count = 0;
  for (const auto& [visited, prob] : scratch.visited_) {
    const int64_t mass_in_range = mass_before_[visited] - mass_before_[begin];
    const double width = q_per_mass * mass_in_range;
    for (; tooth < width; tooth += 1) {
      Scratch::Tooth& landed = scratch.teeth_.emplace_back();
      landed.mass = mass_before_[begin] +
                    std::min(static_cast<int64_t>(tooth * mass_per_q), mass_in_range - 1);
      landed.index = count++;
      __builtin_prefetch(&guide_[landed.mass >> guide_shift_]);
    }
    tooth -= width;
    begin = visited + 1;

    // The word is always written, and kept by counting it: a branch here would be a coin toss.
    const double q = std::min(1.0, alpha * prob);
    const int hit = static_cast<int>(tooth < q) | static_cast<int>(q == 1);
    words[count] = visited;
    probs[count] = static_cast<float>(q);
    count += hit;
    tooth += hit - q;
  }
  BUNA_ASSERT(count == size);
  resolve_teeth(q_per_mass, scratch);
  words.pop_back();
  probs.pop_back();
  for (float& prob : probs) prob = 1 / prob;
}

// Apart from the comb, so that with a large vocabulary the teeth wait for memory at the same time.
void Sampler::resolve_teeth(double q_per_mass, Scratch& scratch) const {
  Sample& sample = scratch.sample_;
  for (const auto& [place, index] : scratch.teeth_) {
    sample.words[index] = guide_[place >> guide_shift_];
    __builtin_prefetch(&mass_before_[sample.words[index]]);
  }
  for (const auto& [place, index] : scratch.teeth_) {
    int32_t word = sample.words[index];
    const int32_t last = guide_[(place >> guide_shift_) + 1];
    for (int32_t count = last + 1 - word; count > 1; count -= count / 2) {
      word += mass_before_[word + count / 2] <= place ? count / 2 : 0;
    }
    sample.words[index] = word;
    sample.inv_probs[index] = static_cast<float>(q_per_mass * mass(word));
  }
}

}  // namespace buna
