#include "rnnlm/examples/example_sampler.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"

namespace buna {
namespace {

// Histories that never back off would otherwise leave too few words to fill a sample.
constexpr double kMinUnigramShare = 1e-9;

// Every word but 0 should be sampled now and then, or nothing would teach the model that it is
// rare.
std::vector<float> smooth_unigram(const ExampleOptions& options, std::vector<float> unigram) {
  unigram.resize(options.vocab_size);
  for (float& prob : unigram) prob += options.uniform_prob_mass / (options.vocab_size - 1);
  unigram[0] = 0;
  unigram[options.bos_symbol] = unigram[options.brk_symbol] = options.special_symbol_prob;
  if (*std::max_element(unigram.begin(), unigram.end()) == 0) {
    fail("the language model gives no word a probability");
  }
  return unigram;
}

// A history's weight is multiplied by each backoff weight on its way to the unigram.
void check_backoffs(const SamplingLm& lm) {
  constexpr double kLargestProduct = 1e100;
  std::vector<double> products(lm.num_states(), 1);  // the largest on that way
  for (SamplingLm::State state = 1; state < lm.num_states(); ++state) {
    products[state] = std::max(1.0, lm.backoff(state) * products[lm.parent(state)]);
    if (products[state] > kLargestProduct)
      fail("the language model's backoff weights are too large");
  }
}

}  // namespace

ExampleSampler::ExampleSampler(const ExampleOptions& options, SamplingLm lm)
    : options_(options), lm_(std::move(lm)), sampler_(smooth_unigram(options, lm_.unigram())) {
  BUNA_ASSERT(lm_.vocab_size() <= options.vocab_size);
  check_backoffs(lm_);
}

void ExampleSampler::add_samples(Example* example, Random& random, Scratch& scratch) const {
  BUNA_ASSERT(!example->sampled());
  example->sample_group_size = options_.sample_group_size;
  example->num_samples = options_.num_samples;
  const size_t group = static_cast<size_t>(example->num_chunks) * example->sample_group_size;
  for (size_t begin = 0; begin < example->output_words.size(); begin += group) {
    find_states(*example, begin, begin + group, scratch);
    mix_states({&example->output_weights[begin], group}, scratch);
    int32_t* const targets = &example->output_words[begin];
    const Sample& sample = sampler_.draw({targets, group}, example->num_samples, random,
                                         scratch.sampler_, scratch.mixture_);
    std::copy(sample.required_indexes.begin(), sample.required_indexes.end(), targets);
    example->sampled_words.insert(example->sampled_words.end(), sample.words.begin(),
                                  sample.words.end());
    example->sample_inv_probs.insert(example->sample_inv_probs.end(), sample.inv_probs.begin(),
                                     sample.inv_probs.end());
  }
}

// Finds the longest state for each weighted position. All histories grow by a word together, so
// that their look-ups wait for memory at the same time.
void ExampleSampler::find_states(const Example& example, size_t begin, size_t end,
                                 Scratch& scratch) const {
  std::vector<uint32_t>& growing = scratch.growing_;
  std::vector<SamplingLm::State>& states = scratch.state_of_position_;
  states.assign(end - begin, SamplingLm::kEmptyHistory);
  growing.clear();
  for (uint32_t i = 0; i < end - begin; ++i) {
    if (example.output_weights[begin + i] > 0) growing.push_back(i);
  }
  for (int length = 0; length + 1 < lm_.order(); ++length) {
    const size_t first = begin - static_cast<size_t>(length) * example.num_chunks;
    for (const uint32_t i : growing) lm_.prefetch_child(states[i], example.input_words[first + i]);
    size_t kept = 0;
    for (const uint32_t i : growing) {
      const int32_t word = example.input_words[first + i];
      const SamplingLm::State longer = lm_.child(states[i], word);
      states[i] = std::max(states[i], longer);  // children have the higher numbers
      lm_.prefetch_state(states[i]);
      // A history reaches back no further than the first input of its piece of text.
      const bool first_input = word == options_.bos_symbol || word == options_.brk_symbol;
      growing[kept] = i;
      kept += static_cast<int>(longer != SamplingLm::kAbsent) & static_cast<int>(!first_input);
    }
    growing.resize(kept);
  }
}

// Makes one term for each state that the positions use, however many share it.
void ExampleSampler::mix_states(Span<const float> weights, Scratch& scratch) const {
  std::vector<Mixture::Term>& terms = scratch.mixture_.terms;
  terms.clear();
  scratch.state_of_term_.clear();
  scratch.term_of_state_.resize(lm_.num_states(), kNoTerm);
  double total_weight = 0;
  double unigram_weight = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    double weight = weights[i];
    for (SamplingLm::State state = scratch.state_of_position_[i];
         state != SamplingLm::kEmptyHistory; state = lm_.parent(state)) {
      int32_t& term = scratch.term_of_state_[state];
      if (term == kNoTerm) {
        term = static_cast<int32_t>(terms.size());
        terms.emplace_back().entries = lm_.entries(state);
        __builtin_prefetch(lm_.entries(state).data());
        scratch.state_of_term_.push_back(state);
      }
      terms[term].weight += weight;
      total_weight += weight;
      weight *= lm_.backoff(state);
    }
    unigram_weight += weight;
  }
  for (const SamplingLm::State state : scratch.state_of_term_) {
    scratch.term_of_state_[state] = kNoTerm;
  }
  scratch.mixture_.unigram_weight = std::max(
      {unigram_weight, kMinUnigramShare * total_weight, std::numeric_limits<double>::min()});
}

}  // namespace buna
