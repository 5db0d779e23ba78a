#include "rnnlm/examples/sampler.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "rnnlm/examples/example_sampler.h"

namespace buna {
namespace {

using testing::Each;
using testing::ElementsAre;

// The q(w), by bisection on the logarithm of alpha.
std::vector<double> reference_marginals(const std::vector<double>& p,
                                        const std::vector<int32_t>& required, int size) {
  std::vector<double> q(p.size());
  for (double low = -200, high = 200; high - low > 1e-10;) {
    const double middle = (low + high) / 2;
    const double alpha = std::exp(middle);
    for (size_t word = 0; word < p.size(); ++word) q[word] = std::min(1.0, alpha * p[word]);
    for (const int32_t word : required) q[word] = 1;
    (std::accumulate(q.begin(), q.end(), 0.0) < size ? low : high) = middle;
  }
  return q;
}

struct Problem {
  std::vector<float> unigram;
  std::vector<std::vector<WordProb>> entries;
  Mixture mixture;
  std::vector<int32_t> required;

  // `spread` is the range of the unigram's logarithm.
  Problem(int vocab_size, double spread, int num_terms, int num_required, Random& random)
      : unigram(vocab_size), entries(num_terms) {
    const auto any_word = [&] { return static_cast<int32_t>(random.below(vocab_size)); };
    for (int word = 0; word < vocab_size; ++word) {
      if (word % 7 != 3) unigram[word] = 5 * std::exp(-spread * random.uniform());
    }
    mixture.unigram_weight = 0.1 + random.uniform();
    for (std::vector<WordProb>& term : entries) {
      for (int i = 0; i < 4; ++i) term.push_back({any_word(), 0.01F * (1 + random.below(20))});
      mixture.terms.push_back({term, random.uniform()});
    }
    for (int i = 0; i < num_required; ++i) required.push_back(any_word());
  }

  std::vector<double> marginals(int size) const {
    const double scale =
        mixture.unigram_weight / std::accumulate(unigram.begin(), unigram.end(), 0.0);
    std::vector<double> p(unigram.begin(), unigram.end());
    for (double& prob : p) prob *= scale;
    for (const Mixture::Term& term : mixture.terms) {
      for (const WordProb& entry : term.entries) p[entry.word] += term.weight * entry.prob;
    }
    return reference_marginals(p, required, size);
  }
};

void expect_valid(const Sample& sample, const std::vector<int32_t>& required, size_t size) {
  const std::set<int32_t> distinct(sample.words.begin(), sample.words.end());
  ASSERT_EQ(distinct.size(), size);
  ASSERT_EQ(sample.words, std::vector<int32_t>(distinct.begin(), distinct.end()));
  ASSERT_EQ(sample.required_indexes.size(), required.size());
  for (size_t i = 0; i < required.size(); ++i) {
    EXPECT_EQ(sample.words.at(sample.required_indexes[i]), required[i]);
    EXPECT_EQ(sample.inv_probs.at(sample.required_indexes[i]), 1);
  }
}

TEST(Sampler, DrawsWordsAsOftenAsItSays) {
  constexpr int kDraws = 20000;
  constexpr int kSize = 30;
  Random random(1);
  Sampler::Scratch scratch;
  for (const int num_terms : {0, 6}) {
    const Problem problem(150, 9, num_terms, 5, random);
    const Sampler sampler(problem.unigram);
    std::vector<int> counts(problem.unigram.size());
    for (int i = 0; i < kDraws; ++i) {
      const Sample& sample =
          sampler.draw(problem.required, kSize, random, scratch, problem.mixture);
      for (const int32_t word : sample.words) ++counts[word];
    }
    const std::vector<double> q = problem.marginals(kSize);
    for (size_t word = 0; word < q.size(); ++word) {
      const double variance = kDraws * q[word] * (1 - q[word]);
      EXPECT_NEAR(counts[word], kDraws * q[word],
                  4.5 * std::sqrt(variance) + (variance > 0 ? 2 : 0))
          << word;
    }
  }
}

TEST(Sampler, ReportsExactMarginalsOnAwkwardProblems) {
  Random random(2);
  Sampler::Scratch scratch;
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    const int vocab_size = trial % 100 == 0 ? 9000 : 20 + static_cast<int>(random.below(150));
    const Problem problem(vocab_size, trial % 3 * 12, trial % 4, trial % 10, random);
    const Sampler sampler(problem.unigram);
    const int size = sampler.max_sample_size() -
                     (trial % 7 == 1 ? 0 : random.below(sampler.max_sample_size() - 9));
    const Sample& sample = sampler.draw(problem.required, size, random, scratch, problem.mixture);
    expect_valid(sample, problem.required, size);
    const std::vector<double> q = problem.marginals(size);
    for (int i = 0; i < size; ++i) ASSERT_NEAR(sample.inv_probs[i] * q[sample.words[i]], 1, 1e-5);
  }
}

TEST(Sampler, RequiredWordsMayFillTheSample) {
  const Sampler sampler(std::vector<float>{9, 0, 1, 1, 1});
  Random random(3);
  Sampler::Scratch scratch;
  const Sample& sample = sampler.draw(std::vector{4, 1, 4}, 2, random, scratch);
  EXPECT_THAT(sample.words, ElementsAre(1, 4));
  EXPECT_THAT(sample.inv_probs, Each(1));
  EXPECT_THAT(sample.required_indexes, ElementsAre(1, 0, 1));
}

TEST(Sampler, ReachesWordsFarBelowTheRoundingOfTheOthers) {
  const Sampler sampler(std::vector<float>{1e-30, 1e5, 1e-30, 0, 1e-30, 1e-30});
  Random random(4);
  Sampler::Scratch scratch;
  std::vector<int> counts(6);
  for (int i = 0; i < 1000; ++i) {
    const Sample& sample = sampler.draw({}, 3, random, scratch);
    expect_valid(sample, {}, 3);
    for (const int32_t word : sample.words) ++counts[word];
  }
  const auto half = testing::AllOf(testing::Gt(430), testing::Lt(570));
  EXPECT_THAT(counts, ElementsAre(half, 1000, half, 0, half, half));
}

TEST(ExampleSampler, DrawsFromTheWeightedHistories) {
  ExampleOptions options;
  options.vocab_size = 12;
  options.num_samples = 7;
  options.sample_group_size = 4;
  options.uniform_prob_mass = 0;
  options.special_symbol_prob = 0.0625;
  std::vector<float> unigram(12, 0.0625);
  unigram[0] = 0;
  unigram[2] = 0.375;
  SamplingLm lm(3, unigram);
  const auto add_state = [&](const std::vector<int32_t>& history, int32_t word) {
    const SamplingLm::State state = lm.add_state(history);
    lm.set_backoff(state, 0.875);
    lm.set_entries(state, std::vector<WordProb>{{word, 0.125}});
    return state;
  };
  const SamplingLm::State first = add_state({1}, 6);
  add_state({4}, 7);
  const SamplingLm::State second = add_state({1, 4}, 8);
  add_state({4, 1}, 9);  // would reach across the start of a sentence
  add_state({5}, 10);    // only where the weight is 0

  const std::vector<int32_t> targets = {4, 2, 5, 2};
  std::vector<double> p;
  p.reserve(12);
  for (int word = 0; word < 12; ++word) {
    p.push_back((2 + 0.5) * lm.prob(first, word) + 2 * lm.prob(second, word));
  }
  const std::vector<double> q = reference_marginals(p, targets, 7);
  const ExampleSampler sampler(options, lm);
  ExampleSampler::Scratch scratch;
  Random random(5);
  for (int trial = 0; trial < 50; ++trial) {
    Example example{12, 1, 4, 1, 0, {1, 4, 1, 5}, targets, {2, 2, 0.5, 0}, {}, {}};
    sampler.add_samples(&example, random, scratch);
    expect_valid({example.sampled_words, example.sample_inv_probs, example.output_words}, targets,
                 7);
    for (int i = 0; i < 7; ++i) {
      ASSERT_NEAR(example.sample_inv_probs[i] * q[example.sampled_words[i]], 1, 1e-5);
    }
  }
}

}  // namespace
}  // namespace buna
