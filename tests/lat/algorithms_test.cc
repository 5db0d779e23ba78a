// Sorting, best paths and error counts, against every path of small lattices.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "base/random.h"
#include "lat/errors/oracle.h"
#include "lat/paths.h"
#include "lat/word_posteriors.h"

namespace buna {
namespace {

using Words = std::vector<int32_t>;

Words draw_words(Random& random, size_t count, int kinds) {
  Words words(count);
  for (int32_t& word : words) word = 1 + static_cast<int32_t>(random.below(kinds));
  return words;
}

// A path with these words, and `detours` more arcs, some of them epsilons. Costs are often equal.
Lattice lattice_around(const Words& words, int detours, Random& random) {
  const auto length = static_cast<int32_t>(words.size());
  const auto below = [&](int32_t limit) { return static_cast<int32_t>(random.below(limit)); };
  Lattice lattice{length + 1, 0, {{length, kEndState}}, {}};
  for (int32_t i = 0; i < length; ++i) lattice.arcs.push_back({i, i + 1, words[i]});
  for (; detours > 0; --detours) {
    const int32_t from = below(length);
    lattice.arcs.push_back({from, from + 1 + below(std::min(length - from, 50)), below(4)});
  }
  for (Arc& arc : lattice.arcs) arc.graph = static_cast<float>(below(4));
  std::stable_sort(lattice.arcs.begin(), lattice.arcs.end(),
                   [](const Arc& a, const Arc& b) { return a.from < b.from; });
  return lattice;
}

std::vector<Path> all_paths(const Lattice& lattice) {
  ByState<std::vector<Path>> arriving(lattice, {});
  arriving[0].emplace_back();
  for (const Arc& arc : lattice.arcs) {
    for (const Path& path : arriving[arc.from]) arriving[arc.to].emplace_back(path).push_back(&arc);
  }
  return arriving[kEndState];
}

float cost_of(const Path& path) {
  float cost = 0;
  for (const Arc* arc : path) cost += arc->graph;
  return cost;
}

int64_t plain_distance(const Words& reference, const Words& words) {
  std::vector<int64_t> row(reference.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const int32_t word : words) {
    const std::vector<int64_t> above = row;
    ++row[0];
    for (size_t i = 1; i < row.size(); ++i) {
      row[i] = std::min({above[i] + 1, row[i - 1] + 1, above[i - 1] + (word != reference[i - 1])});
    }
  }
  return row.back();
}

// The oracle's references leave no number free for epsilon.
Words less_one(Words words) {
  for (int32_t& word : words) --word;
  return words;
}

TEST(Sorting, KeepsTheArcsOfCompletePathsUnlessOneIsOnACycle) {
  constexpr int kStates = 7, kEnd = kStates;
  Random random(5);
  std::map<bool, int> outcomes;
  for (int trial = 0; trial < 500; ++trial) {
    const auto any_state = [&] { return static_cast<int32_t>(random.below(kStates)); };
    Lattice lattice{kStates, any_state(), {{any_state(), kEndState}}, {}};
    for (int32_t word = 1; word <= 9; ++word)
      lattice.arcs.push_back({any_state(), any_state(), word});
    const auto target = [&](const Arc& arc) { return arc.is_final() ? kEnd : arc.to; };
    bool leads[kStates + 1][kStates + 1] = {};
    for (int state = 0; state <= kEnd; ++state) leads[state][state] = true;
    for (int round = 0; round <= kStates; ++round) {
      for (const Arc& arc : lattice.arcs) {
        for (auto& from : leads) from[target(arc)] |= from[arc.from];
      }
    }
    std::map<int32_t, Arc> useful;  // by word
    bool has_cycle = false;
    for (const Arc& arc : lattice.arcs) {
      if (!leads[lattice.start][arc.from] || !leads[target(arc)][kEnd]) continue;
      useful[arc.word] = arc;
      has_cycle |= leads[target(arc)][arc.from];
    }

    std::map<int32_t, int32_t> old_number{{0, lattice.start}, {kEndState, kEndState}};
    ++outcomes[has_cycle];
    ASSERT_EQ(trim_and_sort(&lattice), !has_cycle);
    ASSERT_EQ(lattice.arcs.size(), has_cycle ? 10 : useful.size());
    if (has_cycle) continue;
    int32_t last_source = 0;
    for (const Arc& arc : lattice.arcs) {
      ASSERT_LE(std::exchange(last_source, arc.from), arc.from);
      ASSERT_LT(arc.from, target(arc));
      const Arc& old = useful.at(arc.word);
      ASSERT_EQ(old_number.at(arc.from), old.from);
      ASSERT_EQ(old_number.emplace(arc.to, old.to).first->second, old.to);
    }
  }
  EXPECT_GT(std::min(outcomes[false], outcomes[true]), 100);
}

TEST(BestPaths, AreEverySentenceOnceWithItsLeastCost) {
  Random random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const Lattice lattice = lattice_around(draw_words(random, 6, 3), 14, random);
    std::map<Words, float> wanted, got;
    for (const Path& path : all_paths(lattice)) {
      float& least = wanted.try_emplace(words_of(path), cost_of(path)).first->second;
      least = std::min(least, cost_of(path));
    }
    float last = 0;
    for (const Path& path : best_paths(lattice, {}, 100'000)) {
      ASSERT_TRUE(got.emplace(words_of(path), cost_of(path)).second);
      ASSERT_GE(cost_of(path), last);
      last = cost_of(path);
    }
    ASSERT_EQ(got, wanted);
  }
}

TEST(Alignment, HasTheFewestEditsAndSpellsBothSequences) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const size_t most = trial % 3 == 0 ? 1500 : 12;  // beyond one table, and within it
    const int kinds = 2 + trial % 7;
    const Words reference = draw_words(random, random.below(most), kinds);
    const Words words = draw_words(random, random.below(most), kinds);
    const std::vector<Edit> edits = align(reference, words);
    ASSERT_EQ(count_edits(edits).errors(), plain_distance(reference, words));
    size_t said = 0, heard = 0;
    for (const Edit edit : edits) {
      if (edit == Edit::kMatch || edit == Edit::kSubstitution) {
        ASSERT_EQ(reference.at(said) == words.at(heard), edit == Edit::kMatch);
      }
      said += edit != Edit::kInsertion;
      heard += edit != Edit::kDeletion;
    }
    ASSERT_EQ(std::pair(said, heard), std::pair(reference.size(), words.size()));
  }
}

TEST(Oracle, HasTheErrorsOfTheClosestPath) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const size_t length = 1 + random.below(trial % 2 == 0 ? 8 : 60);
    const Lattice lattice = lattice_around(draw_words(random, length, 3), 6, random);
    const Words reference = draw_words(random, random.below(60), 3);
    int64_t fewest = 1000;
    for (const Path& path : all_paths(lattice)) {
      fewest = std::min(fewest, plain_distance(reference, words_of(path)));
    }
    const ErrorCounts counts = count_oracle_errors(less_one(reference), lattice, {});
    ASSERT_EQ(counts.errors(), fewest);
    ASSERT_GE(counts.substitutions, 0);
  }
}

TEST(Oracle, FollowsALongLatticeAcrossAStretchThatItLacks) {
  Random random(3);
  const Words said = draw_words(random, 10'000, 1000);
  Words heard = said;
  heard.erase(heard.begin() + 2000, heard.begin() + 2500);
  const int32_t right = std::exchange(heard[7000], 2000);
  Lattice lattice = lattice_around(heard, 0, random);
  EXPECT_EQ(count_oracle_errors(less_one(said), lattice, {}).summary(),
            "%WER 5.01 [ 501 / 10000, 0 ins, 500 del, 1 sub ]");
  lattice.arcs.insert(lattice.arcs.begin() + 7000, {7000, 7001, right, 100});
  EXPECT_EQ(count_oracle_errors(less_one(said), lattice, {}).errors(), 500);
}

// Each place has its word, a rival or nothing, and after it a word may be inserted. Far more places
// than a band is wide show that the alignment keeps track.
TEST(WordPosteriors, AreThoseOfAConfusionNetwork) {
  constexpr int32_t kPlaces = 300, kRival = 1000, kFiller = 2000;
  constexpr double kTemperature = 2;
  Random random(3);
  Lattice lattice{2 * kPlaces + 1, 0, {}, {}};
  Words words(kPlaces);
  std::iota(words.begin(), words.end(), 1);
  std::vector<double> expected;
  for (int32_t i = 0; i < kPlaces; ++i) {
    double sum = 1;
    lattice.arcs.push_back({2 * i, 2 * i + 1, words[i]});
    for (const int32_t other : {kRival, 0}) {
      const auto cost = static_cast<float>(4 + 6 * random.uniform());
      lattice.arcs.push_back({2 * i, 2 * i + 1, other, cost});
      sum += std::exp(-cost / kTemperature);
    }
    lattice.arcs.push_back({2 * i + 1, 2 * i + 2, 0});
    lattice.arcs.push_back({2 * i + 1, 2 * i + 2, kFiller, 6});
    expected.push_back(1 / sum);
  }
  lattice.arcs.push_back({2 * kPlaces, kEndState});
  const std::vector<double> found = word_posteriors(lattice, {}, kTemperature, words);
  for (int32_t i = 0; i < kPlaces; ++i) EXPECT_NEAR(found[i], expected[i], 1e-3) << i;
}

TEST(WordPosteriors, AWordCountsOnPathsThatShareNoState) {
  Lattice lattice{1, 0, {}, {}};
  for (const Words& sentence : {Words{1, 2, 3}, Words{4, 1, 2, 3}, Words{1, 5, 3}, Words{2}}) {
    int32_t from = 0;
    for (const int32_t word : sentence) {
      lattice.arcs.push_back({from, lattice.num_states, word});
      from = lattice.num_states++;
    }
    lattice.arcs.push_back({from, kEndState});
  }
  std::stable_sort(lattice.arcs.begin(), lattice.arcs.end(),
                   [](const Arc& a, const Arc& b) { return a.from < b.from; });
  for (const double posterior : word_posteriors(lattice, {}, 1, Words{1, 2, 3})) {
    EXPECT_NEAR(posterior, 0.75, 1e-6);
  }
}

}  // namespace
}  // namespace buna
