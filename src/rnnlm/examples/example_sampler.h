#pragma once

#include <cstdint>
#include <vector>

#include "base/random.h"
#include "ngram/sampling_lm.h"
#include "rnnlm/examples/example.h"
#include "rnnlm/examples/example_options.h"
#include "rnnlm/examples/sampler.h"

namespace buna {

// Gives each group of an example's steps a sample of words. The group's targets are required; the
// other words are drawn from the sum, over its positions, of weight * P(word | history).
class ExampleSampler {
 public:
  // Working memory for one thread.
  class Scratch {
    friend class ExampleSampler;

    Sampler::Scratch sampler_;
    Mixture mixture_;
    std::vector<uint32_t> growing_;  // the positions whose history may be longer yet
    std::vector<SamplingLm::State> state_of_position_, state_of_term_;
    std::vector<int32_t> term_of_state_;  // kNoTerm between groups
  };

  // The options must have passed their check(), with a vocabulary no smaller than the model's.
  ExampleSampler(const ExampleOptions& options, SamplingLm lm);

  int max_sample_size() const { return sampler_.max_sample_size(); }

  // Turns an unsampled example into a sampled one. Threads may call this at once, each with its
  // own `random` and `scratch`.
  void add_samples(Example* example, Random& random, Scratch& scratch) const;

 private:
  static constexpr int32_t kNoTerm = -1;

  void find_states(const Example& example, size_t begin, size_t end, Scratch& scratch) const;
  void mix_states(Span<const float> weights, Scratch& scratch) const;

  ExampleOptions options_;
  SamplingLm lm_;
  Sampler sampler_;
};

}  // namespace buna
